//! Tests the rules that give each status.

use tidemark_types::Status::*;
use tidemark_types::{EventKind, GroupState, HOUR, MINUTE, SECOND};

use crate::fixture::{Fixture, POLL};

#[test]
fn a_group_on_an_idle_topic_stays_ok() {
    for mut fixture in [Fixture::new(&[(10, 10)]), Fixture::with_member(&[(10, 10)])] {
        fixture.idle(2 * HOUR);
        fixture.produce(0, 1);
        fixture.poll();
        fixture.catch_up(0);
        fixture.idle(HOUR);
        assert_eq!(fixture.take_statuses(), [Ok]);
    }
}

#[test]
fn a_stall_counts_from_the_first_unread_record_whatever_the_past_commit_rate() {
    let mut fixture = Fixture::with_member(&[(90, 90)]);
    for _ in 0..10 {
        fixture.idle(HOUR);
        fixture.produce(0, 1);
        fixture.catch_up(0);
    }
    fixture.idle(HOUR);
    let first_unread = fixture.now;
    for _ in 0..10 {
        fixture.produce(0, 1);
        fixture.idle(MINUTE);
    }
    assert_eq!(fixture.take_statuses(), [Ok, Stalled]);
    assert_eq!(fixture.group().summary.since, Some(first_unread + 5 * MINUTE + POLL));
}

fn run_with_lags(lags: &[i64], consumed_each_poll: i64) -> Fixture {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.add_rule(|rule| rule.stall_after = Some(15 * SECOND));
    fixture.poll();
    fixture.produce(0, lags[0] + consumed_each_poll);
    fixture.idle(2 * POLL);
    for lag in lags {
        fixture.consume(0, consumed_each_poll);
        let more = fixture.positions[0].committed.unwrap() + lag - fixture.log(0).end;
        fixture.produce(0, more);
        fixture.poll();
    }
    fixture
}

#[test]
fn the_trend_is_found_despite_noise() {
    assert_eq!(run_with_lags(&[100, 220, 210, 330, 320, 440], 10).group().summary.status, FallingBehind);
    assert_eq!(run_with_lags(&[440, 330, 220, 110], 110).group().summary.status, CatchingUp);
    assert_eq!(run_with_lags(&[440, 330], 110).group().summary.status, Behind, "two commits are too few for a trend");
}

#[test]
fn a_consumer_with_a_large_constant_lag_is_behind() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.run(10 * MINUTE, |fixture| fixture.produce(0, 100));
    fixture.run(10 * MINUTE, |fixture| {
        fixture.produce(0, 100);
        fixture.consume(0, 100);
    });
    fixture.take_statuses();
    let group = fixture.run(HOUR, |fixture| {
        fixture.produce(0, 100);
        fixture.consume(0, 100);
    });
    assert_eq!((group.summary.totals.rates.consume_rate, group.summary.totals.rates.catch_up_ms), (Some(10.0), None));
    assert_eq!(fixture.take_statuses(), [Behind]);
}

#[test]
fn ahead_and_losing_data_need_two_polls_in_a_row() {
    let mut fixture = Fixture::with_member(&[(100, 90), (10, 50)]);
    fixture.log(1).start = Some(40);
    assert_eq!(fixture.poll().summary.status, Ok);
    fixture.poll();
    assert_eq!(
        [fixture.partition(0).status, fixture.partition(1).status, fixture.group().summary.status],
        [Ahead, LosingData, LosingData]
    );
}

#[test]
fn a_brief_rewind_is_an_event_but_keeps_the_status_ok_and_the_rate_non_negative() {
    let mut fixture = Fixture::with_member(&[(20, 40)]);
    for commit in [30, 29, 35] {
        fixture.positions[0].committed = Some(commit);
        assert!(fixture.poll().summary.totals.rates.consume_rate.is_none_or(|rate| rate >= 0.0));
    }
    assert_eq!(fixture.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [EventKind::Rewind]);
    assert_eq!(fixture.take_statuses(), [Ok]);
}

#[test]
fn a_long_transaction_that_commits_does_not_make_the_consumer_stalled() {
    let mut fixture = Fixture::with_member(&[(10, 10)]);
    fixture.poll();
    fixture.log(0).end = 15;
    fixture.idle(HOUR);
    fixture.produce(0, 1);
    fixture.poll();
    fixture.consume(0, 2);
    fixture.poll();
    assert_eq!(fixture.take_statuses(), [Ok, Blocked, Ok]);
}

#[test]
fn unread_records_before_an_open_transaction_make_the_consumer_stalled() {
    let mut fixture = Fixture::with_member(&[(5, 10)]);
    fixture.log(0).end = 15;
    fixture.add_probe(0, Some((5, fixture.now + POLL)));
    let group = fixture.idle(6 * MINUTE);
    assert_eq!(
        (group.summary.status, group.summary.totals.backlog, group.summary.totals.exact),
        (Stalled, Some(5), true)
    );
}

#[test]
fn a_commit_past_the_last_stable_offset_is_not_blocked_by_it() {
    let mut fixture = Fixture::with_member(&[(12, 10)]);
    fixture.log(0).end = 15;
    let group = fixture.idle(6 * MINUTE);
    assert_eq!((group.summary.status, group.summary.totals.backlog), (Stalled, Some(3)));
}

#[test]
fn a_partition_keeps_its_owner_during_a_rebalance() {
    let mut fixture = Fixture::with_member(&[(5, 9)]);
    fixture.idle(6 * MINUTE);
    fixture.description.state = GroupState::PreparingRebalance;
    fixture.positions[0].owner = None;
    fixture.idle(MINUTE);
    fixture.set_members(&[("app-1", "/10.0.0.2")]);
    fixture.poll();
    assert_eq!(fixture.take_statuses(), [Ok, Stalled]);
}

#[test]
fn time_alone_never_turns_stopped_into_abandoned() {
    let mut fixture = Fixture::with_member(&[(5, 9)]);
    fixture.poll();
    fixture.positions[0].owner = None;
    assert_eq!(fixture.idle(30 * HOUR).summary.status, Stopped);
}

#[test]
fn an_unknown_partition_makes_the_total_a_bound_and_does_not_restart_a_stall() {
    let mut fixture = Fixture::with_member(&[(8, 10), (7, 10), (5, 10)]);
    let since = fixture.idle(6 * MINUTE).summary.since;
    let log = std::mem::replace(&mut fixture.logs[2], Err("the partition has no leader".into()));
    let summary = &fixture.poll().summary;
    assert_eq!((summary.totals.lag, summary.totals.unknown_partitions, summary.totals.end), (Some(5), 1, None));
    assert!(summary.reason.ends_with("1 of 3 partitions unknown"), "{}", summary.reason);
    assert_eq!((fixture.partition(2).status, fixture.partition(2).lag), (Unknown, None));
    fixture.logs[2] = log;
    fixture.poll();
    assert_eq!((fixture.partition(2).status, fixture.partition(2).since), (Stalled, since));
}

#[test]
fn a_group_that_cannot_be_read_keeps_its_old_figures_and_their_age() {
    let mut fixture = Fixture::with_member(&[(8, 10)]);
    fixture.poll();
    let read_at = fixture.now;
    fixture.description.error = Some("its coordinator does not answer".into());
    let summary = &fixture.run(MINUTE, |fixture| fixture.produce(0, 50)).summary;
    assert_eq!(
        (summary.status, summary.stale, summary.as_of, summary.totals.lag),
        (Unknown, true, Some(read_at), Some(2))
    );
}

#[test]
fn a_recreated_topic_resets_the_time_lag_and_the_rates() {
    let mut fixture = Fixture::with_member(&[(500, 900)]);
    fixture.idle(HOUR);
    fixture.topic_id = 2;
    fixture.positions[0].committed = Some(0);
    fixture.log(0).end = 0;
    fixture.produce(0, 3);
    let summary = &fixture.poll().summary;
    assert_eq!((summary.status, summary.totals.time_lag_ms, summary.totals.rates.produce_rate), (Ok, Some(0), None));
    let kinds: Vec<_> =
        fixture.events.iter().map(|event| event.kind).filter(|kind| *kind != EventKind::StatusChanged).collect();
    assert_eq!(kinds, [EventKind::TopicRecreated]);
}

#[test]
fn rates_give_the_time_to_catch_up_and_the_time_to_data_loss() {
    let mut fixture = Fixture::with_member(&[(0, 100_000)]);
    let group = fixture.run(10 * MINUTE, |fixture| {
        fixture.produce(0, 100);
        fixture.consume(0, 600);
    });
    assert_eq!(group.summary.totals.rates.catch_up_ms, Some(70_000 / 50 * SECOND));

    let mut fixture = Fixture::with_member(&[(50_000, 100_000)]);
    for _ in 0..3 {
        fixture.idle(10 * MINUTE - POLL);
        fixture.log(0).start = fixture.log(0).start.map(|start| start + 6_000);
        fixture.poll();
    }
    assert_eq!(fixture.idle(5 * MINUTE).summary.totals.rates.data_loss_in_ms, Some((32_000 - 3_000) / 10 * SECOND));
    assert_eq!(
        fixture.idle(2 * HOUR).summary.totals.rates.data_loss_in_ms,
        None,
        "the start offset has stopped moving"
    );
}

#[test]
fn after_an_outage_a_consumer_is_stalled_only_if_it_does_not_commit_within_a_minute() {
    for (comes_back, expected) in [(true, &[Ok][..]), (false, &[Ok, Stalled])] {
        let mut fixture = Fixture::with_member(&[(10, 10)]);
        fixture.poll();
        fixture.produce(0, 5);
        fixture.poll();
        fixture.now += HOUR;
        assert_eq!(fixture.idle(MINUTE / 2).summary.status, Ok);
        if comes_back {
            fixture.catch_up(0);
        }
        fixture.idle(MINUTE);
        assert_eq!(fixture.take_statuses(), expected);
    }
}
