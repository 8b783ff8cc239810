//! Tests the exact verdicts on consumers that crash, restart, purge and wait. `tests/consumers` varies these stories.

use tidemark_types::Status::*;
use tidemark_types::{EventKind, HOUR, MINUTE, SECOND};

use crate::fixture::{Fixture, POLL};

fn produce(fixture: &mut Fixture) {
    fixture.produce(0, 10);
}

fn reason(fixture: &Fixture) -> &str {
    &fixture.group().summary.reason
}

#[test]
fn a_frozen_commit_and_a_missing_member_are_said_before_they_are_trouble() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.poll();
    fixture.run(2 * POLL, produce);
    assert_eq!(reason(&fixture), "partition 0 of t has stood at offset 0 for 19 s");
    fixture.catch_up(0);
    fixture.set_members(&[]);
    assert_eq!(fixture.poll().summary.reason, "caught up; the group has no members");
    assert_eq!(fixture.take_statuses(), [Ok]);
}

#[test]
fn a_consumer_that_is_a_little_behind_and_then_hangs_goes_straight_to_stalled() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.run(MINUTE, produce);
    fixture.consume(0, 10);
    fixture.run(6 * MINUTE, produce);
    assert_eq!(fixture.take_statuses(), [Ok, Stalled]);
}

#[test]
fn a_crash_loop_is_stalled_once_and_makes_few_events() {
    let mut fixture = Fixture::with_member(&[(42, 42)]);
    fixture.run(2 * POLL, produce);
    for _ in 0..20 {
        fixture.set_members(&[]);
        fixture.run(2 * POLL, produce);
        fixture.set_members(&[("app-0", "/10.0.0.1")]);
        fixture.run(POLL, produce);
    }
    assert_eq!(
        reason(&fixture),
        "partition 0 of t has not moved for 10 min; it is crash-looping at offset 42 of partition 0: its owner has exited 20 times or more in 10 min"
    );
    assert_eq!(fixture.take_statuses(), [Ok, Stalled]);
    assert_eq!(fixture.events.iter().filter(|event| event.kind != EventKind::Rebalance).count(), 5);
}

#[test]
fn the_reason_gives_the_age_of_the_most_stuck_partition() {
    let mut fixture = Fixture::with_member(&[(0, 0), (0, 0)]);
    fixture.poll();
    fixture.produce(1, 1);
    fixture.idle(4 * MINUTE);
    fixture.produce(0, 1);
    fixture.idle(6 * MINUTE);
    assert_eq!(
        reason(&fixture),
        "both partitions of t have not moved for up to 9 min (partition 1); their owner is app-0 on 10.0.0.1"
    );
}

#[test]
fn a_new_owner_is_not_blamed_until_it_has_had_its_time() {
    let mut fixture = Fixture::with_member(&[(5, 9)]);
    fixture.idle(6 * MINUTE);
    fixture.set_members(&[("app-1", "/10.0.0.2")]);
    fixture.idle(2 * POLL);
    assert!(reason(&fixture).ends_with("it got stuck under app-0 on 10.0.0.1, and has had a new owner for 10 s"));
    fixture.idle(5 * MINUTE);
    assert!(reason(&fixture).ends_with("its owner is app-1 on 10.0.0.2"));
}

#[test]
fn a_rebalance_storm_names_the_member_that_keeps_leaving() {
    let members = [("app-0", "/10.0.0.1"), ("app-1", "/10.0.0.2")];
    let mut fixture = Fixture::new(&[(9, 9), (9, 9)]);
    for count in [2, 1, 2, 1, 2, 1, 2] {
        fixture.set_members(&members[..count]);
        fixture.poll();
    }
    assert_eq!(
        reason(&fixture),
        "keeping up; it has rebalanced 6 times or more in the last 10 min, and app-1 on 10.0.0.2 has left 3 times or more"
    );
}

#[test]
fn a_purge_up_to_the_commit_is_no_forecast_of_data_loss() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.refresh = 5 * SECOND;
    for _ in 0..20 {
        fixture.run(25 * SECOND, produce);
        fixture.catch_up(0);
        fixture.log(0).start = fixture.positions[0].committed;
        assert_eq!(fixture.poll().summary.totals.rates.data_loss_in_ms, None);
    }
    let hung = &fixture.run(6 * MINUTE, produce).summary;
    assert_eq!((hung.status, hung.totals.rates.data_loss_in_ms), (Stalled, None));
}

#[test]
fn a_wrong_timestamp_sets_no_status_for_a_consumer_that_commits_seldom() {
    for timestamp_of in [|now| now / SECOND, |now| now - 90 * HOUR] {
        let mut fixture = Fixture::with_member(&[(0, 10)]);
        fixture.poll();
        fixture.add_probe(0, Some((0, timestamp_of(fixture.now))));
        assert!(fixture.run(7 * POLL, produce).summary.totals.time_lag_ms < Some(100 * HOUR));
        assert_eq!(fixture.take_statuses(), [Ok]);
    }
}

#[test]
fn a_retry_consumer_is_ok_within_its_delay_and_stalled_after_it() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.add_rule(|rule| rule.expected_delay = Some(10 * MINUTE));
    fixture.poll();
    fixture.run(10 * MINUTE, |fixture| fixture.produce(0, 1_000));
    let summary = &fixture
        .run(HOUR, |fixture| {
            fixture.produce(0, 1_000);
            fixture.consume(0, 1_000);
        })
        .summary;
    assert_eq!((summary.draining, &*summary.reason), (true, "keeping up, with an expected delay of 10 min"));
    assert_eq!(fixture.take_statuses(), [Ok]);
    assert_eq!(fixture.idle(6 * MINUTE).summary.status, Stalled);
}
