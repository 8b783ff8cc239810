//! The collector's followers, and the groups that they spare it from asking about.

use std::time::{Duration, Instant};

use tidemark_core::{GroupReading, OFFSETS_TOPIC, Observation, offsets_partition};

use super::logs::{self, Topics};
use super::{Collector, has_turn};
use crate::ffi::{Admin, Edge};
use crate::internal::{GroupLedger, Ledger, ShareLedger};
use crate::lock;

pub const FOLLOWED: [&str; 2] = [GroupLedger::TOPIC, ShareLedger::TOPIC];
/// Kafka is asked about every group at least once in this many polls, whatever its log says.
const CHECK_EVERY: usize = 30;
const LONGEST_WAIT: Duration = Duration::from_secs(1);

impl Collector {
    /// Keeps commit times up to date beside a cluster that another replica polls.
    pub fn follow_beside(&mut self, observation: &Observation) {
        self.settings.connection.renew(false).ok();
        self.aim_followers(&observation.topics);
    }

    pub(super) fn aim_followers(&mut self, topics: &Topics) {
        if let Some(topic) = topics.get(GroupLedger::TOPIC).filter(|_| self.settings.follow) {
            self.groups.aim_at(topic);
        }
        if let Some(topic) = topics.get(ShareLedger::TOPIC).filter(|_| self.settings.follow) {
            self.shares.aim_at(topic);
        }
    }

    /// The first answer does not wait for a follower, nor share the machine with its start.
    pub(super) fn catches_up(&self) -> bool {
        self.settings.follow && self.polls > 0
    }

    /// Brings the ledgers up to this moment, if that takes only a little of the poll's time.
    pub(super) fn catch_up(&mut self, admin: &mut Admin<'_>, topics: &Topics) {
        let followed = topics.iter().filter(|(name, _)| FOLLOWED.contains(&&***name));
        let mut followed = Topics::from_iter(followed.map(|(name, topic)| (name.clone(), topic.clone())));
        let ends = logs::read_edge(admin, &followed, Edge::End, |_, _| true);
        logs::fill_logs(&mut followed, &Default::default(), &ends);
        logs::fill_stable_offsets(admin, &mut followed, &Topics::new());
        self.aim_followers(&followed);
        wait_while((self.settings.refresh / 10).min(LONGEST_WAIT), || {
            lock(&self.groups.state).is_closing_in() || lock(&self.shares.state).is_closing_in()
        });
    }

    /// Whether the log of commits, read to its end in this poll, agrees with what Kafka last answered.
    pub(super) fn is_unchanged(&self, name: &str, before: &GroupReading, topics: &Topics) -> bool {
        let is_comparable =
            || !before.topics.is_empty() && before.topics.keys().all(|topic| topics.contains_key(topic));
        let agrees = || {
            let partition = offsets_partition(name, topics.get(OFFSETS_TOPIC)?.partitions.len() as u32)?;
            let followed = lock(&self.groups.state);
            let logged = followed.if_exact(partition)?.group(name)?;
            Some(logged.commits(|topic| self.settings.topics.allows(topic)).eq(before.commits()))
        };
        self.catches_up() && !has_turn(name, self.polls, CHECK_EVERY) && is_comparable() && agrees() == Some(true)
    }

    /// Waits until the probes that were asked for are done, and the internal topics are read to where they ended.
    pub fn await_helpers(&self, patience: Duration) {
        wait_while(patience, || {
            self.prober.as_ref().is_some_and(|prober| prober.is_busy())
                || lock(&self.groups.state).is_reading_up()
                || lock(&self.shares.state).is_reading_up()
        });
    }

    pub fn skipped_records(&self) -> u64 {
        lock(&self.groups.state).skipped + lock(&self.shares.state).skipped
    }
}

fn wait_while(patience: Duration, is_busy: impl Fn() -> bool) {
    let began = Instant::now();
    while is_busy() && began.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
}
