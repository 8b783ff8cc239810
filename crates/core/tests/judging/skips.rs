//! Tests the exact events for records that a group never read. `tests/consumers` varies these stories.

use tidemark_types::{EventKind, MINUTE, Status};

use crate::fixture::{Fixture, POLL};

fn skip_messages(fixture: &Fixture) -> Vec<&str> {
    fixture.events.iter().filter(|event| event.kind == EventKind::Skip).map(|event| &*event.message).collect()
}

/// The group stopped at offset 100, and 500 records have been written and probed since.
fn stopped_group() -> Fixture {
    let mut fixture = Fixture::with_member(&[(100, 100)]);
    fixture.poll();
    fixture.set_members(&[]);
    fixture.produce(0, 500);
    fixture.add_probe(0, Some((100, fixture.now)));
    fixture.idle(5 * POLL);
    fixture
}

fn restart_without_commit(fixture: &mut Fixture) {
    fixture.positions[0].committed = None;
    fixture.set_members(&[("app-0", "/10.0.0.1")]);
    fixture.poll();
}

#[test]
fn a_reader_that_starts_at_the_end_and_never_commits_has_skipped_once() {
    let mut fixture = stopped_group();
    restart_without_commit(&mut fixture);
    fixture.idle(2 * MINUTE);
    fixture.produce(0, 1);
    fixture.positions[0].committed = Some(601);
    fixture.idle(MINUTE);
    assert_eq!(
        skip_messages(&fixture),
        [
            "the commit on partition 0 of t was deleted, and the group shows no sign of reading from the start: 500 records skipped (offsets 100 to 599), unless it read them before its first commit"
        ]
    );
}

#[test]
fn a_reader_that_is_seen_to_start_at_the_earliest_offset_has_skipped_nothing() {
    let mut fixture = stopped_group();
    restart_without_commit(&mut fixture);
    for commit in [250, 600] {
        fixture.positions[0].committed = Some(commit);
        fixture.poll();
    }
    assert_eq!(skip_messages(&fixture), [""; 0]);
}

#[test]
fn a_skip_is_reported_again_after_an_undo_but_not_for_records_that_were_read() {
    let mut fixture = stopped_group();
    for commit in [600, 0, 600] {
        fixture.positions[0].committed = Some(commit);
        fixture.poll();
    }
    let ranges = fixture
        .events
        .iter()
        .filter_map(|event| event.skip.as_ref())
        .map(|skip| (skip.ranges[0].from, skip.ranges[0].to));
    assert_eq!(Vec::from_iter(ranges), [(100, 600); 2]);
}

#[test]
fn a_commit_that_keeps_moving_with_no_members_belongs_to_a_job_that_assigns_itself() {
    let mut fixture = stopped_group();
    let summary = &fixture.run(10 * POLL, |fixture| fixture.consume(0, 10)).summary;
    assert!(!summary.members_missing);
    assert_eq!(skip_messages(&fixture).len(), 2);
}

#[test]
fn a_loss_is_counted_in_records_and_not_in_offsets() {
    let mut fixture = Fixture::new(&[(0, 100)]);
    fixture.add_probe(0, Some((90, fixture.now)));
    fixture.poll();
    fixture.log(0).start = Some(90);
    assert_eq!(fixture.idle(2 * POLL).summary.status, Status::Ok, "compaction had removed all of those");
    fixture.log(0).start = Some(100);
    assert_eq!(fixture.idle(2 * POLL).summary.reason, "partition 0 of t lost 10 records to retention, unread");
}

#[test]
fn retention_that_overtakes_a_slow_consumer_between_two_polls_is_a_loss() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    fixture.run(20 * MINUTE, |fixture| {
        fixture.produce(0, 100);
        fixture.consume(0, 10);
    });
    fixture.log(0).start = Some(3_000);
    fixture.positions[0].committed = Some(3_005);
    assert_eq!(fixture.poll().summary.status, Status::LosingData);
    assert_eq!(
        skip_messages(&fixture),
        [
            "the commit on partition 0 of t passed over 1,800 offsets that retention had removed: up to 1,800 records lost (offsets 1,200 to 2,999), unless a consumer read them just in time"
        ]
    );
}
