//! Tests the time lag and its certainty.

use tidemark_types::{Certainty, HOUR, MINUTE, Millis, SECOND, Status};

use crate::fixture::{Fixture, POLL};

fn time_lag(fixture: &Fixture) -> (Millis, Certainty) {
    let totals = fixture.group().summary.totals;
    (totals.time_lag_ms.unwrap(), totals.time_lag_certainty.unwrap())
}

#[test]
fn an_idle_hour_does_not_add_to_the_time_lag_of_the_next_record() {
    let mut fixture = Fixture::with_member(&[(10, 10)]);
    fixture.idle(HOUR);
    assert_eq!(time_lag(&fixture), (0, Certainty::Measured));
    fixture.produce(0, 1);
    fixture.poll();
    assert_eq!(time_lag(&fixture), (5 * SECOND, Certainty::Measured));
}

#[test]
fn the_time_lag_in_the_middle_of_a_burst_is_the_age_of_the_burst() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    for _ in 0..3 {
        fixture.produce(0, 1);
        fixture.catch_up(0);
        fixture.idle(HOUR);
    }
    fixture.produce(0, 1_000);
    fixture.run(30 * SECOND, |fixture| fixture.consume(0, 167));
    assert!((time_lag(&fixture).0 - 30 * SECOND).abs() <= POLL, "{:?}", time_lag(&fixture));
}

#[test]
fn the_time_lag_never_exceeds_the_age_of_the_oldest_retained_record() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.run(HOUR, |fixture| fixture.produce(0, 10));
    fixture.log(0).start = Some(3_540);
    fixture.poll();
    assert!((MINUTE..=MINUTE + POLL).contains(&time_lag(&fixture).0), "{:?}", time_lag(&fixture));
}

#[test]
fn slow_polls_do_not_increase_the_time_lag() {
    let mut fixture = Fixture::with_member(&[(0, 1)]);
    fixture.refresh = 30 * SECOND;
    fixture.poll();
    for _ in 0..200 {
        fixture.produce(0, 30);
        fixture.consume(0, 30);
        fixture.poll();
        assert!(time_lag(&fixture).0 <= 2 * SECOND);
    }
}

#[test]
fn a_record_older_than_the_timeline_gives_a_lower_bound_until_its_timestamp_is_read() {
    let mut fixture = Fixture::with_member(&[(5, 9)]);
    fixture.idle(2 * POLL);
    assert_eq!(time_lag(&fixture), (POLL, Certainty::LowerBound));
    fixture.add_probe(0, Some((5, fixture.now - 2 * HOUR)));
    fixture.poll();
    assert_eq!(time_lag(&fixture), (2 * HOUR + POLL, Certainty::Estimate));
}

#[test]
fn a_producers_timestamp_cannot_move_an_arrival_outside_the_polls_around_it() {
    for (timestamp_error, wait) in [(-100 * HOUR, POLL), (100 * HOUR, 0), (-3 * SECOND, 3 * SECOND)] {
        let mut fixture = Fixture::with_member(&[(5, 5)]);
        fixture.poll();
        fixture.produce(0, 1);
        fixture.add_probe(0, Some((5, fixture.now + POLL + timestamp_error)));
        fixture.poll();
        assert_eq!(time_lag(&fixture), (wait, Certainty::Measured));
    }
}

#[test]
fn compaction_does_not_shorten_a_wait_that_was_seen() {
    let mut fixture = Fixture::with_member(&[(20, 20)]);
    fixture.poll();
    fixture.run(10 * MINUTE, |fixture| fixture.produce(0, 1));
    fixture.add_probe(0, Some((74, fixture.now - MINUTE)));
    assert_eq!(fixture.poll().summary.totals.backlog, Some(6));
    assert!((time_lag(&fixture).0 - 10 * MINUTE).abs() <= POLL);
}

#[test]
fn the_first_record_after_a_compacted_range_gives_only_a_lower_bound() {
    let mut fixture = Fixture::with_member(&[(20, 100)]);
    fixture.poll();
    fixture.add_probe(0, Some((90, fixture.now - MINUTE)));
    fixture.poll();
    assert_eq!(time_lag(&fixture), (MINUTE + POLL, Certainty::LowerBound));
}

#[test]
fn an_aborted_transaction_does_not_age_the_record_after_it() {
    let mut fixture = Fixture::with_member(&[(10, 10)]);
    fixture.poll();
    fixture.produce(0, 6);
    fixture.poll();
    fixture.add_probe(0, None);
    fixture.idle(HOUR);
    fixture.produce(0, 1);
    fixture.poll();
    assert_eq!(time_lag(&fixture), (5 * SECOND, Certainty::Measured));
    assert_eq!(fixture.take_statuses(), [Status::Ok]);
}

#[test]
fn records_that_arrive_during_a_gap_in_polling_keep_the_status_ok() {
    let mut fixture = Fixture::with_member(&[(10, 10)]);
    fixture.idle(MINUTE);
    fixture.now += 3 * HOUR;
    fixture.produce(0, 2);
    assert_eq!(fixture.poll().summary.status, Status::Ok);
    assert_eq!(time_lag(&fixture), (0, Certainty::LowerBound));
}

#[test]
fn old_timestamps_set_no_status_while_the_commit_moves() {
    let mut fixture = Fixture::with_member(&[(0, 10_000)]);
    fixture.poll();
    let replay = |fixture: &mut Fixture| {
        fixture.add_probe(0, Some((fixture.positions[0].committed.unwrap(), fixture.now - 90 * HOUR)));
        fixture.consume(0, 100);
    };
    fixture.run(4 * MINUTE, replay);
    assert_eq!(time_lag(&fixture), (90 * HOUR, Certainty::Estimate));
    assert_eq!(fixture.take_statuses(), [Status::Ok]);
    assert_eq!(
        fixture.run(2 * MINUTE, replay).summary.status,
        Status::CatchingUp,
        "the timeline confirms a wait of five minutes"
    );
}
