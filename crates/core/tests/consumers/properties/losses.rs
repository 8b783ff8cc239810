//! Property 2: each record that was never read is reported once, and nothing else is called lost.

use std::ops::Range;

use tidemark_types::{Partition, Skip, SkipCause, Status};

use super::{Counts, ensure};
use crate::log::{Entry, Fate};
use crate::monitor::Poll;
use crate::story::{Cleanup, Incident, Seconds, Story};
use crate::world::World;

pub const COUNTED: &[&str] = &[
    "2: missed records that were reported",
    "2: missed records that no poll could show",
    "2: doubted losses of records that were read",
];

/// What one poll showed.
struct Seen {
    at: Seconds,
    has_members: bool,
    is_following: bool,
    partitions: Vec<Partition>,
}

#[derive(Default)]
pub struct Losses {
    reported: Vec<(usize, Range<usize>)>,
    polls: Vec<Seen>,
}

fn count(entries: &[Entry], is_match: impl Fn(Fate) -> bool) -> i64 {
    entries.iter().filter(|entry| is_match(entry.fate)).count() as i64
}

impl Losses {
    pub fn check_poll(&mut self, world: &World, poll: &Poll, counts: &mut Counts) -> Result<(), String> {
        let skips = Vec::from_iter(poll.events.iter().filter_map(|event| event.skip.as_ref()));
        skips.iter().try_for_each(|skip| self.check_skip(world, skip))?;
        let partitions = poll.group.as_ref().map(|group| group.partitions.clone()).unwrap_or_default();
        for partition in partitions.iter().filter(|partition| partition.status == Status::LosingData) {
            let expired =
                &world.cluster.logs[partition.partition as usize].entries[..partition.start.unwrap() as usize];
            let has_lost = count(expired, |fate| {
                matches!(fate, Fate::Unread | Fate::Read | Fate::NeverCommitted | Fate::Missed(_))
            }) > 0
                || expired
                    .get(partition.committed.unwrap() as usize..)
                    .is_some_and(|rewound| rewound.iter().any(Entry::is_readable));
            // Retention passed the last commit that a poll saw, and the consumer read the records just before.
            let is_doubted = partition.expired == Some(0)
                && skips.iter().any(|skip| skip.cause == SkipCause::Expired && !skip.certain);
            let missed_last_commit = matches!(world.story.incident, Incident::Deletion { .. });
            let is_doubted =
                is_doubted && (matches!(world.story.cleanup, Cleanup::Retention { .. }) || missed_last_commit);
            counts.count(COUNTED[2], usize::from(!has_lost && is_doubted));
            ensure(has_lost || is_doubted, || format!("2: nothing has expired unread, but {partition:?}"))?;
        }
        let has_members = poll.group.as_ref().is_some_and(|group| !group.members.is_empty());
        self.polls.push(Seen { at: world.now, has_members, is_following: poll.is_following, partitions });
        Ok(())
    }

    fn check_skip(&mut self, world: &World, skip: &Skip) -> Result<(), String> {
        ensure(!world.story.is_healthy(), || format!("1: a healthy group has {skip:?}"))?;
        let mut entries = Vec::new();
        for range in &skip.ranges {
            let (partition, offsets) = (range.partition as usize, range.from as usize..range.to as usize);
            let overlaps = |(other, earlier): &(usize, Range<usize>)| {
                *other == partition && earlier.start < offsets.end && offsets.start < earlier.end
            };
            ensure(!self.reported.iter().any(overlaps), || format!("2: reported twice: {skip:?}"))?;
            let had_cause = match skip.cause {
                SkipCause::Expired => offsets.end <= world.cluster.logs[partition].start,
                SkipCause::Reset => world.reset_at.is_some() || !skip.certain,
                SkipCause::CommitDeleted => matches!(world.story.incident, Incident::Deletion { .. }),
                SkipCause::OutOfRange => offsets.start <= world.cluster.logs[partition].start,
            };
            ensure(had_cause, || format!("2: that did not happen: {skip:?}"))?;
            entries.extend(&world.cluster.logs[partition].entries[offsets.clone()]);
            self.reported.push((partition, offsets));
        }
        let fewest = count(&entries, |fate| matches!(fate, Fate::Missed(_)));
        let most = count(&entries, |fate| fate != Fate::Unreadable);
        ensure(skip.records.max >= fewest && skip.records.min <= most, || {
            format!("2: {fewest} to {most} records, but {skip:?}")
        })?;
        let committed = count(&entries, |fate| fate == Fate::Committed);
        ensure(!skip.certain || committed == 0, || format!("2: {committed} records were read, but {skip:?}"))
    }

    pub fn check_all_reported(&self, world: &World, counts: &mut Counts) -> Result<(), String> {
        for (partition, log) in world.cluster.logs.iter().enumerate() {
            let mut was_overtaken_unseen = false;
            for (offset, entry) in log.entries.iter().enumerate() {
                let Fate::Missed(at) = entry.fate else { continue };
                let is_reported =
                    self.reported.iter().any(|(other, range)| *other == partition && range.contains(&offset));
                counts.count(COUNTED[usize::from(!is_reported)], usize::from(at > world.story.watch.starts_at));
                let is_excused = || was_overtaken_unseen || !self.could_show(world, partition, offset, at);
                ensure(is_reported || is_excused(), || {
                    format!("2: offset {offset} of partition {partition} was missed at {at} s, and never reported")
                })?;
                // A start that has moved to the commit before is taken for the consumer's own purge.
                was_overtaken_unseen |= !is_reported
                    && at > world.story.watch.starts_at
                    && matches!(world.story.incident, Incident::Slow(_));
            }
        }
        Ok(())
    }

    /// The limits that `docs/statuses.md` states, for a record that the group passed at `missed_at`.
    fn could_show(&self, world: &World, partition: usize, offset: usize, missed_at: Seconds) -> bool {
        let story = &world.story;
        let (before, after) = self.polls.split_at(self.polls.partition_point(|seen| seen.at < missed_at));
        let find = |seen: &'_ Seen| seen.partitions.iter().find(|found| found.partition as usize == partition).cloned();
        let commits_before = before.iter().filter_map(find).filter(|found| found.committed.is_some()).count();
        let was_down = story.watch.downtime.is_some_and(|(from, until)| {
            from - story.watch.refresh <= missed_at + story.habit.interval()
                && story.incident_at <= until + story.watch.refresh
        });
        let (Some(last), Some(next)) = (before.last(), after.first()) else { return false };
        match story.incident {
            _ if commits_before < 2 || was_down => false,
            Incident::Reset { .. } if world.reset_at == Some(missed_at) => {
                next.is_following || !(last.has_members || next.has_members)
            }
            Incident::Deletion { .. } => next.is_following || find(last).is_none_or(|found| found.committed.is_none()),
            // If retention passes the commit and the commit jumps between two polls, it looks like fast reading and a
            // purge. Only a consumer that was steadily too slow for that shows the loss.
            _ => {
                let commit = find(last).and_then(|found| found.committed);
                let is_expired = |found: &Partition| {
                    found.expired > Some(0) && (commit..=Some(offset as i64)).contains(&found.committed)
                };
                // An owner whose commit may still be on time may have read the records.
                let is_in_doubt = |found: &Partition| {
                    found.status == Status::Ok
                        && (found.owner.is_some()
                            || !story.has_members()
                            || story.incident == Incident::UndecodableAssignment)
                };
                let was_seen_expired =
                    self.polls.iter().filter_map(find).any(|found| is_expired(&found) && !is_in_doubt(&found));
                was_seen_expired
                    || is_clearly_overtaken(story, &Vec::from_iter(before.iter().filter_map(find)), find(next))
            }
        }
    }
}

/// Whether the consumer was slow for several commits, and the log's start then passed it by far more than it ever read
/// from one commit to the next.
fn is_clearly_overtaken(story: &Story, before: &[Partition], after: Option<Partition>) -> bool {
    let slow = before.iter().rev().take_while(|seen| matches!(seen.status, Status::Behind | Status::FallingBehind));
    let mut commits = Vec::from_iter(slow.filter_map(|seen| seen.committed));
    commits.dedup();
    let longest_step = commits.windows(2).map(|pair| pair[0] - pair[1]).max().unwrap_or(0);
    let passed_by = after.and_then(|after| Some(after.start? - commits.first()?));
    matches!(story.incident, Incident::Slow(_)) && commits.len() > 5 && passed_by > Some(10 * longest_step)
}
