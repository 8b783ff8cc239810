use tidemark_types::Status::*;
use tidemark_types::{EventKind, GroupState, HOUR, MINUTE, SECOND};

use crate::story::{POLL, Story};

#[test]
fn an_idle_topic_is_no_stop() {
    for mut story in [Story::new(&[(10, 10)]), Story::owned(&[(10, 10)])] {
        story.idle(2 * HOUR);
        story.produce(0, 1);
        story.poll();
        story.catch_up(0);
        story.idle(HOUR);
        assert_eq!(story.take_statuses(), [Ok]);
    }
}

#[test]
fn a_stall_counts_from_the_first_unread_record_whatever_the_past_commit_rate() {
    let mut story = Story::owned(&[(90, 90)]);
    for _ in 0..10 {
        story.idle(HOUR);
        story.produce(0, 1);
        story.catch_up(0);
    }
    story.idle(HOUR);
    let first_unread = story.now;
    for _ in 0..10 {
        story.produce(0, 1);
        story.idle(MINUTE);
    }
    assert_eq!(story.take_statuses(), [Ok, Stalled]);
    assert_eq!(story.group().summary.since, Some(first_unread + 5 * MINUTE + POLL));
}

fn with_lags(lags: &[i64], consumed_each_poll: i64) -> Story {
    let mut story = Story::owned(&[(0, 0)]);
    story.rule(|rule| rule.stall_after = Some(15 * SECOND));
    story.poll();
    story.produce(0, lags[0] + consumed_each_poll);
    story.idle(2 * POLL);
    for lag in lags {
        story.consume(0, consumed_each_poll);
        let more = story.cursors[0].committed.unwrap() + lag - story.log(0).end;
        story.produce(0, more);
        story.poll();
    }
    story
}

#[test]
fn the_trend_sees_through_noise() {
    assert_eq!(with_lags(&[100, 220, 210, 330, 320, 440], 10).group().summary.status, FallingBehind);
    assert_eq!(with_lags(&[440, 330, 220, 110], 110).group().summary.status, CatchingUp);
    assert_eq!(with_lags(&[440, 330], 110).group().summary.status, Behind, "two commits are no trend");
}

#[test]
fn a_reader_that_keeps_pace_far_back_is_just_behind() {
    let mut story = Story::owned(&[(0, 0)]);
    story.run(10 * MINUTE, |story| story.produce(0, 100));
    story.run(10 * MINUTE, |story| {
        story.produce(0, 100);
        story.consume(0, 100);
    });
    story.take_statuses();
    let group = story.run(HOUR, |story| {
        story.produce(0, 100);
        story.consume(0, 100);
    });
    assert_eq!((group.summary.totals.pace.consume_rate, group.summary.totals.pace.catch_up_ms), (Some(10.0), None));
    assert_eq!(story.take_statuses(), [Behind]);
}

#[test]
fn one_odd_poll_is_neither_ahead_nor_losing_data() {
    let mut story = Story::owned(&[(100, 90), (10, 50)]);
    story.log(1).start = Some(40);
    assert_eq!(story.poll().summary.status, Ok);
    story.poll();
    assert_eq!(
        [story.partition(0).status, story.partition(1).status, story.group().summary.status],
        [Ahead, LosingData, LosingData]
    );
}

#[test]
fn a_blip_backwards_is_an_event_but_no_trouble_and_no_negative_rate() {
    let mut story = Story::owned(&[(20, 40)]);
    for commit in [30, 29, 35] {
        story.cursors[0].committed = Some(commit);
        assert!(story.poll().summary.totals.pace.consume_rate.is_none_or(|rate| rate >= 0.0));
    }
    assert_eq!(story.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [EventKind::Rewind]);
    assert_eq!(story.take_statuses(), [Ok]);
}

#[test]
fn a_transaction_that_finally_commits_does_not_make_the_reader_stalled() {
    let mut story = Story::owned(&[(10, 10)]);
    story.poll();
    story.log(0).end = 15;
    story.idle(HOUR);
    story.produce(0, 1);
    story.poll();
    story.consume(0, 2);
    story.poll();
    assert_eq!(story.take_statuses(), [Ok, Blocked, Ok]);
}

#[test]
fn records_before_an_open_transaction_are_the_readers_own_fault() {
    let mut story = Story::owned(&[(5, 10)]);
    story.log(0).end = 15;
    story.probe(0, Some((5, story.now + POLL)));
    let group = story.idle(6 * MINUTE);
    assert_eq!(
        (group.summary.status, group.summary.totals.backlog, group.summary.totals.exact),
        (Stalled, Some(5), true)
    );
}

#[test]
fn a_commit_past_the_last_stable_offset_is_not_blocked_by_it() {
    let mut story = Story::owned(&[(12, 10)]);
    story.log(0).end = 15;
    let group = story.idle(6 * MINUTE);
    assert_eq!((group.summary.status, group.summary.totals.backlog), (Stalled, Some(3)));
}

#[test]
fn ownership_holds_through_a_rebalance() {
    let mut story = Story::owned(&[(5, 9)]);
    story.idle(6 * MINUTE);
    (story.roster.state, story.cursors[0].owner) = (GroupState::PreparingRebalance, None);
    story.idle(MINUTE);
    story.members(&[("app-1", "/10.0.0.2")]);
    story.poll();
    assert_eq!(story.take_statuses(), [Ok, Stalled]);
}

#[test]
fn time_alone_never_turns_stopped_into_abandoned() {
    let mut story = Story::owned(&[(5, 9)]);
    story.poll();
    story.cursors[0].owner = None;
    assert_eq!(story.idle(30 * HOUR).summary.status, Stopped);
}

#[test]
fn an_unknown_partition_makes_the_total_a_bound_and_does_not_restart_a_stall() {
    let mut story = Story::owned(&[(8, 10), (7, 10), (5, 10)]);
    let since = story.idle(6 * MINUTE).summary.since;
    let log = std::mem::replace(&mut story.logs[2], Err("the partition has no leader".into()));
    let summary = &story.poll().summary;
    assert_eq!((summary.totals.lag, summary.totals.unknown_partitions, summary.totals.end), (Some(5), 1, None));
    assert!(summary.reason.ends_with("1 of 3 partitions unknown"), "{}", summary.reason);
    assert_eq!((story.partition(2).status, story.partition(2).lag), (Unknown, None));
    story.logs[2] = log;
    story.poll();
    assert_eq!((story.partition(2).status, story.partition(2).since), (Stalled, since));
}

#[test]
fn a_group_that_cannot_be_read_keeps_its_old_figures_and_their_age() {
    let mut story = Story::owned(&[(8, 10)]);
    story.poll();
    let read_at = story.now;
    story.roster.fault = Some("its coordinator does not answer".into());
    let summary = &story.run(MINUTE, |story| story.produce(0, 50)).summary;
    assert_eq!(
        (summary.status, summary.stale, summary.as_of, summary.totals.lag),
        (Unknown, true, Some(read_at), Some(2))
    );
}

#[test]
fn a_recreated_topic_is_a_break() {
    let mut story = Story::owned(&[(500, 900)]);
    story.idle(HOUR);
    (story.topic_id, story.cursors[0].committed, story.log(0).end) = (2, Some(0), 0);
    story.produce(0, 3);
    let summary = &story.poll().summary;
    assert_eq!((summary.status, summary.totals.time_lag_ms, summary.totals.pace.produce_rate), (Ok, Some(0), None));
    let kinds: Vec<_> =
        story.events.iter().map(|event| event.kind).filter(|kind| *kind != EventKind::StatusChanged).collect();
    assert_eq!(kinds, [EventKind::TopicRecreated]);
}

#[test]
fn rates_tell_when_it_catches_up_or_loses_data() {
    let mut story = Story::owned(&[(0, 100_000)]);
    let pace = story.run(10 * MINUTE, |story| {
        story.produce(0, 100);
        story.consume(0, 600);
    });
    assert_eq!(pace.summary.totals.pace.catch_up_ms, Some(70_000 / 50 * SECOND));

    let mut story = Story::owned(&[(50_000, 100_000)]);
    for _ in 0..3 {
        story.idle(10 * MINUTE - POLL);
        story.log(0).start = story.log(0).start.map(|start| start + 6_000);
        story.poll();
    }
    assert_eq!(story.idle(5 * MINUTE).summary.totals.pace.data_loss_in_ms, Some((32_000 - 3_000) / 10 * SECOND));
    assert_eq!(story.idle(2 * HOUR).summary.totals.pace.data_loss_in_ms, None, "retention has ceased to move");
}

#[test]
fn a_consumer_gets_a_minute_to_commit_after_an_outage_but_a_dead_one_is_still_found() {
    for (comes_back, expected) in [(true, &[Ok][..]), (false, &[Ok, Stalled])] {
        let mut story = Story::owned(&[(10, 10)]);
        story.poll();
        story.produce(0, 5);
        story.poll();
        story.now += HOUR;
        assert_eq!(story.idle(MINUTE / 2).summary.status, Ok);
        if comes_back {
            story.catch_up(0);
        }
        story.idle(MINUTE);
        assert_eq!(story.take_statuses(), expected);
    }
}
