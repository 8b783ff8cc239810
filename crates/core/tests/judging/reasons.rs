//! Tests the reasons that explain a status.

use tidemark_types::{HOUR, MINUTE};

use crate::fixture::Fixture;

const FOUR_MEMBERS: [(&str, &str); 4] =
    [("app-0", "/10.0.0.1"), ("app-1", "/10.0.0.1"), ("app-2", "/10.0.0.2"), ("app-3", "/10.0.0.7")];

/// Four members read eight partitions. `flow` gives the records written to and read from a partition at each poll.
fn reason_after_twelve_minutes(flow: impl Fn(usize) -> (i64, i64)) -> String {
    let mut fixture = Fixture::new(&[(0, 0); 8]);
    fixture.set_members(&FOUR_MEMBERS);
    fixture.poll();
    let group = fixture.run(12 * MINUTE + 10_000, |fixture| {
        for partition in 0..8 {
            fixture.produce(partition, flow(partition).0);
            fixture.consume(partition, flow(partition).1);
        }
    });
    group.summary.reason.clone()
}

#[test]
fn the_reason_names_the_owner_of_one_stalled_partition() {
    let reason = reason_after_twelve_minutes(|partition| (10, if partition == 7 { 0 } else { 10 }));
    assert_eq!(reason, "partition 7 of t has not moved for 12 min; its owner is app-3 on 10.0.0.7");
}

#[test]
fn the_reason_names_one_slow_member_or_host() {
    let slow = |is_slow: fn(usize) -> bool| {
        reason_after_twelve_minutes(|partition| (10, if is_slow(partition) { 2 } else { 10 }))
    };
    let behind = "of t are up to 9 min behind and losing ground";
    assert_eq!(
        slow(|partition| partition % 4 == 2),
        format!("2 partitions {behind}; all belong to app-2 on 10.0.0.2, and the other members keep up")
    );
    assert_eq!(
        slow(|partition| partition % 4 < 2),
        format!("4 partitions {behind}; all are read on 10.0.0.1, and other hosts keep up")
    );
    assert_eq!(
        slow(|partition| partition % 2 == 1),
        format!("4 partitions {behind}"),
        "nothing in common, so nothing is claimed"
    );
    assert_eq!(slow(|_| true), format!("all 8 partitions {behind}"));
}

#[test]
fn the_reason_names_a_hot_partition_instead_of_its_owner() {
    let reason = reason_after_twelve_minutes(|partition| (if partition == 3 { 500 } else { 10 }, 100));
    assert!(reason.ends_with("it is a hot partition: 50/s are written to it, and at most 1/s to another"), "{reason}");
}

#[test]
fn the_reason_names_a_burst_from_producers() {
    let mut fixture = Fixture::with_member(&[(0, 0)]);
    let flow = |fixture: &mut Fixture| {
        fixture.produce(0, 10);
        fixture.consume(0, 100);
    };
    fixture.run(HOUR, flow);
    fixture.produce(0, 10_000);
    let reason = &fixture.run(8 * MINUTE, flow).summary.reason;
    assert_eq!(
        reason,
        "partition 0 of t is 7 min behind, and at this pace will catch up in 10 min; producers sent a burst, 15 times their earlier rate"
    );
}

#[test]
fn the_reason_counts_frequent_rebalances_until_they_stop() {
    let mut fixture = Fixture::with_member(&[(9, 9)]);
    for generation in 0..5 {
        fixture.description.generation = Some(generation);
        fixture.idle(MINUTE);
    }
    assert_eq!(fixture.group().summary.reason, "keeping up; it has rebalanced 4 times or more in the last 10 min");
    assert_eq!(fixture.idle(10 * MINUTE).summary.reason, "keeping up");
}

#[test]
fn the_reason_counts_members_with_no_partition() {
    let mut fixture = Fixture::new(&[(9, 9), (9, 9)]);
    fixture.set_members(&FOUR_MEMBERS);
    assert_eq!(fixture.poll().summary.reason, "keeping up; 2 members hold no partition");
}

#[test]
fn a_backlog_that_was_never_seen_to_move_is_not_called_keeping_up() {
    assert_eq!(Fixture::new(&[(5, 9_000)]).poll().summary.reason, "has lag, but no long wait has been seen");
}
