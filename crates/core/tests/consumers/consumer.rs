//! One consumer process: it joins, reads, commits by its habit, and exits.

use std::sync::Arc;

use fastrand::Rng;
use tidemark_types::Owner;

use crate::coordinator::Coordinator;
use crate::log::{Entry, Fate, Log};
use crate::story::{Habit, Seconds, Story};

/// What consumers share.
pub struct Cluster {
    pub logs: Vec<Log>,
    pub group: Coordinator,
    /// The offset in partition 0 from which no consumer can process a record.
    pub bad_record: Option<usize>,
}

pub struct Consumer {
    /// `None` for a job that assigns its own partitions.
    identity: Option<Arc<Owner>>,
    /// The next offset of each partition that the consumer holds.
    pub positions: Vec<Option<usize>>,
    started_at: Seconds,
    /// When it first met the bad record.
    pub stuck_since: Option<Seconds>,
    has_aborted: bool,
}

impl Consumer {
    pub fn start(index: usize, story: &Story, cluster: &mut Cluster, now: Seconds) -> Self {
        let identity = story.has_members().then(|| cluster.group.join(index, story.is_static, now));
        Self {
            identity,
            positions: vec![None; story.partitions],
            started_at: now,
            stuck_since: None,
            has_aborted: false,
        }
    }

    /// A static member does not leave its group when it exits.
    pub fn exit(self, is_clean: bool, story: &Story, cluster: &mut Cluster, now: Seconds) {
        for partition in (0..story.partitions).filter(|_| is_clean) {
            self.commit(partition, false, cluster, now);
        }
        if let Some(identity) = &self.identity {
            cluster.group.leave(identity, is_clean && !story.is_static, now);
        }
    }

    /// Reads up to `speed` records of each partition.
    pub fn work(&mut self, speed: usize, story: &Story, cluster: &mut Cluster, rng: &mut Rng, now: Seconds) {
        let is_due = |every: Seconds| now > self.started_at && (now - self.started_at) % every == 0;
        let (is_commit_due, repeats) = match story.habit {
            Habit::EachRecord | Habit::Batches(_) => (true, false),
            Habit::Timer { every, repeats } => (is_due(every), repeats),
            Habit::Checkpoints(every) => (is_due(every), true),
            Habit::Transactions(every) => (is_due(every), false),
        };
        let aborts = matches!(story.habit, Habit::Transactions(_)) && !self.has_aborted && rng.u8(..10) == 0;
        self.has_aborted = if is_commit_due { aborts } else { self.has_aborted };
        for partition in 0..story.partitions {
            let owner = cluster.group.owner(partition, now).map(|member| &member.identity);
            if owner != self.identity.as_ref() {
                self.commit(partition, false, cluster, now);
                self.positions[partition] = None;
                continue;
            }
            self.read(partition, speed, story, cluster, now);
            if is_commit_due && aborts {
                let commit =
                    cluster.group.commits[partition].offset.filter(|commit| *commit >= cluster.logs[partition].start);
                self.positions[partition] = commit.or(self.positions[partition]);
            } else if is_commit_due && self.has_finished_batch(partition, story, cluster, now) {
                self.commit(partition, repeats, cluster, now);
            }
        }
    }

    fn has_finished_batch(&self, partition: usize, story: &Story, cluster: &Cluster, now: Seconds) -> bool {
        let Habit::Batches(size) = story.habit else { return true };
        let (log, position) = (&cluster.logs[partition], self.positions[partition].unwrap_or(0));
        let has_more =
            log.first_readable(position).is_some_and(|next| log.entries[next].arrived_at + story.delay <= now);
        !has_more || position >= cluster.group.commits[partition].offset.unwrap_or(0) + size
    }

    fn read(&mut self, partition: usize, speed: usize, story: &Story, cluster: &mut Cluster, now: Seconds) {
        let log = &mut cluster.logs[partition];
        // A running consumer has fetched past markers and aborted records, whether or not it commits them.
        let is_running = self.positions[partition].is_some();
        let is_in_range = |position: usize| {
            position >= log.start || (is_running && !log.entries[position..log.start].iter().any(Entry::is_readable))
        };
        let mut position = match self.positions[partition].or(cluster.group.commits[partition].offset) {
            Some(position) if is_in_range(position) => position,
            _ if now == 0 || !story.resets_to_latest || log.entries.is_empty() => log.start,
            _ => log.end(),
        };
        if Some(position) != self.positions[partition].or(cluster.group.commits[partition].offset) {
            log.change_fate(0..position, Fate::Unread, Fate::Missed(now));
            log.change_fate(0..position, Fate::Read, Fate::NeverCommitted);
        }
        for _ in 0..speed {
            let Some(next) = log.first_readable(position) else { break };
            if log.entries[next].arrived_at + story.delay > now {
                break;
            } else if partition == 0 && cluster.bad_record.is_some_and(|bad| next >= bad) {
                self.stuck_since.get_or_insert(now);
                break;
            }
            log.change_fate(next..next + 1, Fate::Unread, Fate::Read);
            position = next + 1;
        }
        self.positions[partition] = Some(position);
    }

    fn commit(&self, partition: usize, repeats: bool, cluster: &mut Cluster, now: Seconds) {
        let Some(position) = self.positions[partition] else { return };
        let before = cluster.group.commits[partition].offset;
        if repeats || before != Some(position) {
            let from = before.unwrap_or(0);
            cluster.logs[partition].change_fate(from..position, Fate::Read, Fate::Committed);
            cluster.group.commit(partition, position, now);
        }
    }
}
