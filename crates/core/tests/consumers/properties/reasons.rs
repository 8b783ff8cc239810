//! Property 5: every clause of a group's reason is true. A clause that makes no known claim fails too.

use tidemark_types::{Group, Owner, Partition, Status};

use super::statuses::frozen_since;
use super::{Counts, ensure};
use crate::log::Fate;
use crate::story::{Cleanup, Seconds, Timestamps, Traffic};
use crate::world::World;

/// One clause, split at the words of a claim.
pub struct Clause<'a> {
    world: &'a World,
    group: &'a Group,
    previous: &'a Group,
    before: &'a str,
    after: &'a str,
}

/// The words of a claim, and whether it is true.
type Claim = (&'static str, fn(&Clause<'_>) -> bool);

pub const CLAIMS: &[Claim] = &[
    ("keeping up", |clause| clause.partitions().all(|number| clause.keeps_up(number, 10))),
    ("caught up", |clause| clause.partitions().all(|number| frozen_since(clause.world, number).is_none())),
    ("has lag, but ", |clause| clause.group.summary.totals.lag > Some(0)),
    ("has no commits", |clause| clause.world.cluster.group.commits.iter().all(|commit| commit.offset.is_none())),
    ("has stood at offset ", |clause| clause.is_at_offset(number(after(clause.before, "partition ")), "for ")),
    ("not moved for ", |clause| clause.worst().any(|worst| clause.has_stood(worst.partition as usize, clause.after))),
    (" no owner", |clause| clause.worst().all(|worst| clause.owner(worst).is_none())),
    (" behind", |clause| clause.is_time_lag()),
    (" lost ", |clause| clause.is_loss()),
    ("cannot be read: ", |clause| clause.world.is_during_incident()),
    ("its topic t was deleted", |clause| !clause.world.has_topic()),
    ("the group has no members", |clause| clause.world.cluster.group.members.is_empty()),
    ("its owner is ", |clause| clause.worst().all(|worst| clause.is_or_was_owner(worst))),
    ("their owner is ", |clause| clause.worst().all(|worst| clause.is_or_was_owner(worst))),
    ("has had a new owner for ", |clause| clause.has_rebalanced_or_restarted_within(duration(clause.after))),
    ("it is crash-looping at offset ", |clause| clause.is_crash_loop()),
    ("keeps committing offset ", |clause| clause.is_repeated_commit()),
    ("it has rebalanced ", |clause| clause.world.cluster.group.rebalances.len() as i64 >= number(clause.after)),
    (" has left ", |clause| clause.exits_of(after(clause.before, ", and ")) >= number(clause.after)),
    ("cannot be decoded", |clause| clause.group.members.iter().all(|member| member.partitions.is_none())),
    (" no partition", |clause| clause.world.cluster.group.members.len() > clause.world.story.partitions),
    ("retention overtakes it in ", |clause| matches!(clause.world.story.cleanup, Cleanup::Retention { .. })),
];

/// Claims that few stories make. `tests/judging/reasons.rs` has their exact values.
const RARE_CLAIMS: &[Claim] = &[
    ("producers sent a burst", |clause| !matches!(clause.world.story.traffic, Traffic::Steady { .. })),
    ("it is a hot partition", |clause| !matches!(clause.world.story.traffic, Traffic::Steady { .. })),
    ("it is crash-looping at the start", |clause| clause.world.cluster.group.exits.len() >= 3),
    ("had no commit, ", |clause| clause.worst().all(|worst| clause.commit(worst).is_none())),
    (", and the other members keep up", |clause| clause.others_keep_up()),
    (" partitions unknown", |clause| clause.world.is_during_incident()),
];

pub fn check(world: &World, group: &Group, previous: &Group, counts: &mut Counts) -> Result<(), String> {
    for text in group.summary.reason.split("; ") {
        let mut is_known = false;
        for (words, is_true) in CLAIMS.iter().chain(RARE_CLAIMS) {
            let Some((before, after)) = text.split_once(words) else { continue };
            is_known = true;
            counts.count(words, 1);
            ensure(is_true(&Clause { world, group, previous, before, after }), || {
                format!("5: `{words}` is false in `{}`", group.summary.reason)
            })?;
        }
        ensure(is_known, || format!("5: no check for `{text}`"))?;
    }
    Ok(())
}

fn after<'a>(text: &'a str, words: &str) -> &'a str {
    text.rsplit_once(words).map_or("", |(_, rest)| rest)
}

/// The first number in the text.
fn number(text: &str) -> i64 {
    let digits =
        text.chars().skip_while(|next| !next.is_ascii_digit()).take_while(|next| next.is_ascii_digit() || *next == ',');
    digits.filter(|digit| *digit != ',').collect::<String>().parse().unwrap()
}

/// The least and the most that the first duration in the text can mean, as it is rounded down.
fn duration(text: &str) -> (Seconds, Seconds) {
    let unit = match text.trim_start_matches(|next: char| !next.is_ascii_digit()).split([' ', ',']).nth(1) {
        Some("s") => 1,
        Some("min") => 60,
        Some("h") => 3_600,
        _ => 86_400,
    };
    (number(text) * unit, (number(text) + 1) * unit)
}

impl Clause<'_> {
    fn partitions(&self) -> impl Iterator<Item = usize> {
        self.group.partitions.iter().map(|partition| partition.partition as usize)
    }

    fn worst(&self) -> impl Iterator<Item = &Partition> {
        self.group.partitions.iter().filter(|partition| partition.status == self.group.summary.status)
    }

    fn commit(&self, partition: &Partition) -> Option<usize> {
        self.world.cluster.group.commits[partition.partition as usize].offset
    }

    fn owner(&self, partition: &Partition) -> Option<&Owner> {
        Some(&self.world.cluster.group.owner(partition.partition as usize, self.world.now)?.identity)
    }

    /// No record has waited for a commit for much longer than `pause`, as far as polls can tell.
    fn keeps_up(&self, partition: usize, pause: Seconds) -> bool {
        let watch = self.world.story.watch;
        let seen_from =
            watch.downtime.map(|(_, until)| until).filter(|until| *until <= self.world.now).unwrap_or(watch.starts_at);
        frozen_since(self.world, partition)
            .is_none_or(|since| self.world.now - since.max(seen_from) <= pause + watch.refresh)
    }

    fn others_keep_up(&self) -> bool {
        let named = after(self.before, "all belong to ");
        let is_other = |partition: &&Partition| partition.owner.as_ref().is_none_or(|owner| owner.to_string() != named);
        let pause = 2 * self.world.story.watch.stall_after.min(self.world.story.habit.interval() + 60);
        self.group
            .partitions
            .iter()
            .filter(is_other)
            .all(|other| other.status == Status::Ok && self.keeps_up(other.partition as usize, pause))
    }

    fn has_stood(&self, partition: usize, duration_text: &str) -> bool {
        self.world.now - self.world.cluster.group.commits[partition].highest.1 >= duration(duration_text).0
    }

    /// For the text `OFFSET … WORDS DURATION`.
    fn is_at_offset(&self, partition: i64, words: &str) -> bool {
        self.world.cluster.group.commits[partition as usize].offset == Some(number(self.after) as usize)
            && self.has_stood(partition as usize, after(self.after, words))
    }

    /// A time lag is right to a poll and a tenth. An estimate is only as right as the producer's timestamps, and is of
    /// the previous poll's commit.
    fn is_time_lag(&self) -> bool {
        let story = &self.world.story;
        let text = after(after(self.before, " of t"), if self.before.contains(" is ") { " is " } else { " are " });
        let age = |partition: &Partition| {
            let log = &self.world.cluster.logs[partition.partition as usize];
            Some(self.world.now - log.entries.get(partition.committed?.max(partition.start?) as usize)?.arrived_at)
        };
        let earlier = self.previous.partitions.iter().filter(|_| text.starts_with("about"));
        let age = self.worst().chain(earlier).filter_map(age).max().unwrap_or(0);
        let slack = 3 * story.watch.refresh + age / 10 + story.watch.downtime.map_or(0, |(from, until)| until - from);
        let is_from_timestamp = text.starts_with("about") || text.starts_with("at least");
        (is_from_timestamp && matches!(story.timestamps, Timestamps::OffBy(_))) || duration(text).0 <= age + slack
    }

    fn is_loss(&self) -> bool {
        let expired_unread = |partition: &Partition| {
            let log = &self.world.cluster.logs[partition.partition as usize];
            log.entries[..log.start]
                .iter()
                .filter(|entry| !matches!(entry.fate, Fate::Unreadable | Fate::Committed))
                .count() as i64
        };
        self.after.starts_with("up to ") || self.worst().map(expired_unread).sum::<i64>() >= number(self.after)
    }

    /// During a rebalance, a member that is still in the group counts as the owner of what it had.
    fn is_or_was_owner(&self, partition: &Partition) -> bool {
        let group = &self.world.cluster.group;
        match self.owner(partition) {
            Some(owner) => owner.to_string() == self.after,
            None => group.members.iter().any(|member| member.identity.to_string() == self.after),
        }
    }

    fn has_rebalanced_or_restarted_within(&self, (_, most): (Seconds, Seconds)) -> bool {
        let (group, watch) = (&self.world.cluster.group, self.world.story.watch);
        let last_change = group.rebalances.last().max(group.exits.last().map(|(at, _)| at));
        let slack = watch.refresh + 2 + watch.downtime.map_or(0, |(from, until)| until - from);
        last_change.is_some_and(|at| self.world.now - at <= most + slack)
    }

    fn exits_of(&self, member: &str) -> i64 {
        self.world.cluster.group.exits.iter().filter(|(_, identity)| identity.to_string() == member).count() as i64
    }

    fn is_crash_loop(&self) -> bool {
        let partition = number(after(self.after, "of partition "));
        let group = &self.world.cluster.group;
        let exits = group.exits.iter().filter(|(at, _)| *at >= group.commits[partition as usize].changed_at).count();
        self.is_at_offset(partition, " in ") && exits as i64 >= number(after(self.after, "exited "))
    }

    fn is_repeated_commit(&self) -> bool {
        let commits = self.worst().map(|worst| &self.world.cluster.group.commits[worst.partition as usize]);
        commits
            .into_iter()
            .any(|commit| commit.offset == Some(number(self.after) as usize) && commit.written_at > commit.changed_at)
    }
}
