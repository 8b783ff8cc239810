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
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// About half of what it takes to ask about a group.
const WAIT_FOR_GROUP: Duration = Duration::from_micros(100);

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

    /// Brings the ledgers up to this moment, if that is sooner done than asking about all the groups.
    pub(super) fn catch_up(&mut self, admin: &mut Admin<'_>, topics: &Topics, groups: usize) {
        let followed = topics.iter().filter(|(name, _)| FOLLOWED.contains(&&***name));
        let mut followed = Topics::from_iter(followed.map(|(name, topic)| (name.clone(), topic.clone())));
        let ends = logs::read_edge(admin, &followed, Edge::End, |_, _| true);
        logs::fill_logs(&mut followed, &Default::default(), &ends);
        logs::fill_stable_offsets(admin, &mut followed, &Topics::new());
        self.aim_followers(&followed);
        wait_while(patience(self.settings.refresh, groups), || {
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

fn patience(refresh: Duration, groups: usize) -> Duration {
    let for_groups = WAIT_FOR_GROUP.saturating_mul(groups.try_into().unwrap_or(u32::MAX));
    (refresh / 10).min(USUAL_WAIT).max(for_groups.min(refresh / 2))
}

fn wait_while(patience: Duration, is_busy: impl Fn() -> bool) {
    let began = Instant::now();
    while is_busy() && began.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_waits_longer_for_more_groups_but_never_past_half_its_period() {
        let millis = |seconds, groups| patience(Duration::from_secs(seconds), groups).as_millis();
        assert_eq!([0, 5_000, 30_000, usize::MAX].map(|groups| millis(10, groups)), [1_000, 1_000, 3_000, 5_000]);
        assert_eq!([millis(1, 10), millis(60, 10)], [100, 1_000]);
    }
}
