//! Properties 1, 3 and 4: no false trouble, no hidden stall, and no verdict on what cannot be read.

use std::collections::BTreeMap;

use tidemark_types::{Group, Partition, Status};

use super::{Counts, ensure};
use crate::story::{Cleanup, Incident, Seconds};
use crate::world::World;

pub const COUNTED: &[&str] = &["1: healthy polls", "3: polls of a frozen commit", "4: polls with something unreadable"];

#[derive(Default)]
pub struct Statuses {
    /// The last verdict on each partition.
    previous: BTreeMap<i32, (Seconds, Partition)>,
}

impl Statuses {
    pub fn check_poll(&mut self, world: &World, group: &Group, counts: &mut Counts) -> Result<(), String> {
        if world.story.is_healthy() {
            counts.count(COUNTED[0], 1);
            let summary = &group.summary;
            let is_calm = !summary.status.is_trouble()
                && summary.totals.rates.data_loss_in_ms.is_none()
                && !summary.crash_looping;
            ensure(is_calm, || format!("1: a healthy group is {summary:?}"))?;
        }
        for partition in &group.partitions {
            check_frozen_commit(world, partition, counts)?;
            if let Some(before) = self.previous.insert(partition.partition, (world.now, partition.clone())) {
                check_one_status(world, &before, partition)?;
            }
        }
        check_unreadable(world, group, counts)
    }
}

/// Since when a record has been due and the commit has not moved.
pub fn frozen_since(world: &World, partition: usize) -> Option<Seconds> {
    let (commit, log) = (&world.cluster.group.commits[partition], &world.cluster.logs[partition]);
    let due_at = log.entries[log.first_readable(commit.offset?)?].arrived_at + world.story.delay;
    Some(due_at.max(commit.changed_at))
}

fn check_frozen_commit(world: &World, partition: &Partition, counts: &mut Counts) -> Result<(), String> {
    let watch = world.story.watch;
    let Some(since) = frozen_since(world, partition.partition as usize).map(|since| since.max(watch.starts_at)) else {
        return Ok(());
    };
    // Tidemark cannot see a wait begin while it is down, and afterwards gives consumers a minute to commit.
    let (since, grace_until) = match watch.downtime {
        Some((from, until)) if since > from - watch.refresh && since < until => (until, until + 60),
        Some((_, until)) if world.now >= until => (since, until + 60),
        _ => (since, 0),
    };
    if world.now - since < watch.stall_after + 2 * watch.refresh || world.now < grace_until {
        return Ok(());
    }
    counts.count(COUNTED[1], 1);
    ensure(partition.status.is_trouble(), || format!("3: frozen since {since} s, but {partition:?}"))
}

/// A commit that does not move may become stalled or stopped once, and may begin to lose data.
fn check_one_status(world: &World, (seen_at, before): &(Seconds, Partition), after: &Partition) -> Result<(), String> {
    let is_stuck = |status| matches!(status, Status::Stalled | Status::Stopped);
    let number = after.partition as usize;
    let is_same_commit =
        before.committed == after.committed && world.cluster.group.commits[number].changed_at <= *seen_at;
    let is_frozen = is_same_commit && frozen_since(world, number).is_some();
    let is_at_unreadable_offset =
        || !world.cluster.logs[number].entries[after.committed.unwrap() as usize].is_readable();
    let is_allowed = match (before.status, after.status) {
        (Status::Unknown, _) | (_, Status::Unknown | Status::LosingData) => true,
        // A loss that the commit had already passed shows for one poll.
        (Status::LosingData, _) => after.expired == Some(0),
        // A probe has shown that the old offsets at the commit hold no record, or no longer do.
        (earlier, Status::Ok)
            if is_frozen
                && earlier.is_trouble()
                && (earlier.is_lagging() || world.story.cleanup == Cleanup::Compaction) =>
        {
            is_at_unreadable_offset()
        }
        (earlier, later) => earlier == later || (is_stuck(later) && !is_stuck(earlier)),
    };
    ensure(!is_frozen || is_allowed, || format!("3: the commit stood, but {} became {after:?}", before.status.key()))
}

fn check_unreadable(world: &World, group: &Group, counts: &mut Counts) -> Result<(), String> {
    let summary = &group.summary;
    let holds = match world.story.incident {
        Incident::UndecodableAssignment => {
            group.partitions.iter().all(|partition| partition.status != Status::Abandoned)
        }
        Incident::LeaderlessPartition
            if world.is_during_incident() && group.partitions.first().is_some_and(|first| first.partition == 0) =>
        {
            summary.status == Status::Unknown && group.partitions[0].lag.is_none()
        }
        // With no member and no commit left, only a Tidemark that saw the topic knows that the group had one.
        Incident::TopicDeleted if !world.has_topic() && summary.member_count > Some(0) => {
            summary.status == Status::Unknown
        }
        _ => return Ok(()),
    };
    counts.count(COUNTED[2], 1);
    ensure(holds, || format!("4: {summary:?}"))
}
