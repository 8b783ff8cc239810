//! Tests that batch jobs, checkpoints and deploys neither look like an incident nor hide one.

use tidemark_types::Status::*;
use tidemark_types::{DAY, GroupState, HOUR, MINUTE, Millis};

use crate::fixture::{Fixture, POLL};

fn produce(fixture: &mut Fixture) {
    fixture.produce(0, 10);
}

fn run_checkpoints(fixture: &mut Fixture, every: Millis, count: usize) {
    for _ in 0..count {
        fixture.run(every - POLL, produce);
        fixture.catch_up(0);
        fixture.poll();
    }
}

#[test]
fn a_job_that_checkpoints_each_minute_is_active_and_ok() {
    let mut fixture = Fixture::new(&[(0, 0)]);
    run_checkpoints(&mut fixture, MINUTE, 30);
    let summary = &fixture.run(MINUTE / 2, produce).summary;
    assert!(summary.active && summary.member_count == Some(0));
    assert_eq!(fixture.take_statuses(), [Ok]);
}

#[test]
fn a_job_with_rare_checkpoints_is_ok_until_the_checkpoints_stop() {
    let mut fixture = Fixture::new(&[(0, 0)]);
    run_checkpoints(&mut fixture, 15 * MINUTE, 2);
    fixture.take_statuses();
    run_checkpoints(&mut fixture, 15 * MINUTE, 10);
    fixture.run(29 * MINUTE, produce);
    assert_eq!(fixture.take_statuses(), [Ok]);
    assert_eq!(fixture.run(2 * MINUTE, produce).summary.status, Stopped);
}

#[test]
fn outages_among_frequent_checkpoints_do_not_raise_the_usual_wait() {
    let mut fixture = Fixture::new(&[(0, 0)]);
    for _ in 0..3 {
        run_checkpoints(&mut fixture, MINUTE, 600);
        run_checkpoints(&mut fixture, 3 * HOUR, 1);
    }
    run_checkpoints(&mut fixture, MINUTE, 5);
    assert_eq!(fixture.run(6 * MINUTE, produce).summary.status, Stopped);
}

/// A member joins, waits for two polls, reads the backlog in five minutes and leaves.
fn run_batch(fixture: &mut Fixture) {
    fixture.set_members(&[("batch", "/10.0.0.9")]);
    fixture.run(2 * POLL, produce);
    let records_per_poll = (fixture.log(0).end - fixture.positions[0].committed.unwrap()) / 25;
    fixture.run(5 * MINUTE, |fixture| {
        produce(fixture);
        fixture.consume(0, records_per_poll + 10);
    });
    fixture.set_members(&[]);
}

#[test]
fn an_hourly_batch_job_is_ok_once_its_usual_wait_is_known() {
    let mut fixture = Fixture::new(&[(0, 0)]);
    for hour in 0..10 {
        if hour == 2 {
            fixture.take_statuses();
        }
        fixture.run(55 * MINUTE, produce);
        run_batch(&mut fixture);
    }
    assert_eq!(fixture.take_statuses(), [Ok]);
    assert_eq!(fixture.run(2 * HOUR, produce).summary.status, Stopped);
}

#[test]
fn a_declared_daily_job_is_ok_from_the_start_until_it_misses_a_run_or_hangs() {
    let daily = || {
        let mut fixture = Fixture::new(&[(0, 0)]);
        fixture.add_rule(|rule| rule.runs_every = Some(DAY));
        fixture.run(DAY, produce);
        fixture
    };
    let mut fixture = daily();
    run_batch(&mut fixture);
    assert_eq!(fixture.take_statuses(), [Ok]);
    let missed = &fixture.run(DAY + 6 * MINUTE, produce).summary;
    assert_eq!((missed.status, missed.dormant), (Stopped, false));

    let mut fixture = daily();
    fixture.set_members(&[("batch", "/10.0.0.9")]);
    fixture.consume(0, 5_000);
    assert_eq!(fixture.run(6 * MINUTE, produce).summary.status, Stalled);
}

#[test]
fn a_rolling_deploy_is_ok_throughout() {
    let mut fixture = Fixture::new(&[(0, 0), (0, 0)]);
    for members in [["a", "b"], ["c", "b"], ["c", "d"]] {
        fixture.set_members(&members.map(|client| (client, "/10.0.0.1")));
        fixture.run(MINUTE, |fixture| {
            produce(fixture);
            fixture.catch_up(0);
        });
        fixture.description.state = GroupState::PreparingRebalance;
        fixture.positions.iter_mut().for_each(|position| position.owner = None);
        fixture.run(3 * POLL, produce);
    }
    assert_eq!(fixture.take_statuses(), [Ok]);
}

#[test]
fn a_stopped_group_is_dormant_after_a_day_until_it_commits() {
    let mut fixture = Fixture::new(&[(5, 9)]);
    assert!(!fixture.idle(23 * HOUR).summary.dormant);
    let summary = &fixture.idle(2 * HOUR).summary;
    assert_eq!((summary.dormant, summary.status), (true, Stopped));
    fixture.consume(0, 1);
    assert!(!fixture.poll().summary.dormant);
}

#[test]
fn a_group_that_stopped_long_ago_is_dormant_at_once_if_its_commit_time_is_known() {
    let mut fixture = Fixture::new(&[(5, 9)]);
    fixture.positions[0].untouched_since = Some(fixture.now - 3 * DAY);
    assert!(fixture.poll().summary.dormant);
}

#[test]
fn a_group_with_a_firing_alert_is_not_dormant() {
    let mut fixture = Fixture::new(&[(5, 9)]);
    fixture.positions[0].untouched_since = Some(fixture.now - 3 * DAY);
    fixture.firing_groups.insert("g".into());
    assert!(!fixture.poll().summary.dormant);
    fixture.firing_groups.clear();
    assert!(fixture.poll().summary.dormant);
}

#[test]
fn a_group_that_commits_the_same_offset_again_is_not_dormant() {
    let mut fixture = Fixture::new(&[(9, 9)]);
    assert!(
        !fixture
            .run(2 * DAY, |fixture| fixture.description.commit_hour = Some(fixture.now / HOUR * HOUR))
            .summary
            .dormant
    );
}
