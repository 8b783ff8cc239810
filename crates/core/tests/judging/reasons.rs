use tidemark_types::{HOUR, MINUTE};

use crate::story::Story;

const FOUR: [(&str, &str); 4] =
    [("app-0", "/10.0.0.1"), ("app-1", "/10.0.0.1"), ("app-2", "/10.0.0.2"), ("app-3", "/10.0.0.7")];

/// Eight partitions among four members, with each partition's records written and read at each poll.
fn reason_after_twelve_minutes(flow: impl Fn(usize) -> (i64, i64)) -> String {
    let mut story = Story::new(&[(0, 0); 8]);
    story.members(&FOUR);
    story.poll();
    let group = story.run(12 * MINUTE + 10_000, |story| {
        for partition in 0..8 {
            story.produce(partition, flow(partition).0);
            story.consume(partition, flow(partition).1);
        }
    });
    group.summary.reason.clone()
}

#[test]
fn one_stuck_partition_names_its_owner() {
    let reason = reason_after_twelve_minutes(|partition| (10, if partition == 7 { 0 } else { 10 }));
    assert_eq!(reason, "partition 7 of t has not moved for 12 min; its owner is app-3 on 10.0.0.7");
}

#[test]
fn one_slow_member_or_host_is_named() {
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
fn a_hot_partition_is_not_blamed_on_its_owner() {
    let reason = reason_after_twelve_minutes(|partition| (if partition == 3 { 500 } else { 10 }, 100));
    assert!(reason.ends_with("it is a hot partition: 50/s are written to it, and at most 1/s to another"), "{reason}");
}

#[test]
fn a_burst_is_told_from_a_slow_reader() {
    let mut story = Story::owned(&[(0, 0)]);
    let flow = |story: &mut Story| {
        story.produce(0, 10);
        story.consume(0, 100);
    };
    story.run(HOUR, flow);
    story.produce(0, 10_000);
    let reason = &story.run(8 * MINUTE, flow).summary.reason;
    assert_eq!(
        reason,
        "partition 0 of t is 7 min behind, and at this pace will catch up in 10 min; producers sent a burst, 15 times their earlier rate"
    );
}

#[test]
fn rebalances_that_keep_coming_are_told_until_they_stop() {
    let mut story = Story::owned(&[(9, 9)]);
    for generation in 0..5 {
        story.roster.generation = Some(generation);
        story.idle(MINUTE);
    }
    assert_eq!(story.group().summary.reason, "keeping up; it has rebalanced 4 times in the last 10 min");
    assert_eq!(story.idle(10 * MINUTE).summary.reason, "keeping up");
}

#[test]
fn members_with_nothing_to_do_are_pointed_out() {
    let mut story = Story::new(&[(9, 9), (9, 9)]);
    story.members(&FOUR);
    assert_eq!(story.poll().summary.reason, "keeping up; 2 members hold no partition");
}

#[test]
fn a_backlog_that_was_never_seen_to_move_is_not_called_keeping_up() {
    assert_eq!(Story::new(&[(5, 9_000)]).poll().summary.reason, "records are waiting, but not yet for long");
}
