//! A model of the engine's poller thread: it polls while it holds the lease or gets no polls, and otherwise mirrors.

use std::sync::Arc;

use tidemark_core::leases::LeaseStatus;
use tidemark_core::{Snapshot, stale_after};
use tidemark_types::{Cluster, LastPoll, Millis};

use crate::database::StoredCluster;
use crate::kafka::CLUSTER_NAMES;
use crate::scenario::POLL;

#[derive(Default)]
pub struct Poller {
    pub epoch: Option<i64>,
    /// How many of the stored polls it has read.
    read_count: usize,
    /// It has made polls that are not stored, so it goes on polling until the store has a new one.
    is_polling_locally: bool,
    next_poll_at: Millis,
    pub is_polling: bool,
    /// The holder's polls that wait for the database.
    unsaved: Vec<Arc<Snapshot>>,
}

pub fn new_health(cluster: usize, stored: &StoredCluster) -> Cluster {
    Cluster {
        name: CLUSTER_NAMES[cluster].into(),
        stale: true,
        last_poll: None,
        as_of: stored.polls.last().map(|snapshot| snapshot.observation.at),
        refresh_ms: POLL,
        stale_after_ms: stale_after(POLL, 0),
        saved: true,
        store_error: None,
        notices: Vec::new(),
        groups_missing: false,
        skipped_records: 0,
        counts: Default::default(),
    }
}

pub fn set_last_poll(health: &mut Cluster, has_failed: bool, finished_at: Millis) {
    let error = has_failed.then(|| "cannot reach Kafka".to_owned());
    health.last_poll = Some(LastPoll { finished_at, duration_ms: 0, error, replica: None });
}

pub fn update_staleness(health: &mut Cluster, now: Millis) {
    let is_too_old = health.as_of.is_none_or(|as_of| now - as_of > health.stale_after_ms);
    health.stale = is_too_old || health.last_poll.as_ref().is_none_or(|poll| poll.error.is_some());
}

impl Poller {
    pub fn new(stored: &StoredCluster) -> Self {
        Self { read_count: stored.polls.len(), ..Self::default() }
    }

    /// Follows the lease, and returns the stored polls to publish. `stored` is `None` while the database is unreachable.
    pub fn follow_lease(
        &mut self,
        status: LeaseStatus,
        stored: Option<&StoredCluster>,
        health: &mut Cluster,
        now: Millis,
    ) -> Vec<Arc<Snapshot>> {
        let epoch = if let LeaseStatus::Held { epoch, .. } = status { Some(epoch) } else { None };
        if epoch.is_some() && epoch == self.epoch {
            return Vec::new();
        }
        let has_diverged = self.epoch.take().is_some() || (self.is_polling_locally && epoch.is_some());
        self.unsaved.clear();
        let Some(stored) = stored else { return Vec::new() };
        if epoch.is_some() {
            self.epoch = epoch;
            self.next_poll_at = now;
        }
        if self.is_polling_locally && !has_diverged && stored.polls.len() == self.read_count {
            return Vec::new();
        }
        // After its own polls, it reloads the history, and publishes only the last stored poll.
        let first = if self.is_polling_locally { stored.polls.len().saturating_sub(1) } else { self.read_count };
        self.read_count = stored.polls.len();
        self.is_polling_locally = false;
        if let Some(last) =
            stored.polls.last().map(|snapshot| snapshot.observation.at).or(stored.has_failed.then_some(0))
        {
            set_last_poll(health, stored.has_failed, last);
        }
        stored.polls[first..].iter().filter(|snapshot| Some(snapshot.observation.at) > health.as_of).cloned().collect()
    }

    /// Returns whether a poll begins now.
    pub fn begin_poll(
        &mut self,
        status: LeaseStatus,
        is_database_unreachable: bool,
        health: &Cluster,
        now: Millis,
    ) -> bool {
        let is_holder_silent = health.stale && health.last_poll.as_ref().is_some_and(|poll| poll.error.is_none());
        let must_poll =
            self.is_polling_locally || is_database_unreachable || status == LeaseStatus::Unreadable || is_holder_silent;
        self.is_polling = (self.epoch.is_some() || must_poll) && now >= self.next_poll_at;
        if self.is_polling {
            self.is_polling_locally |= self.epoch.is_none();
            self.next_poll_at = now + POLL;
        }
        self.is_polling
    }

    /// `stored` is `None` if a write would fail. Returns whether the poll is saved.
    pub fn save(&mut self, snapshot: Option<Arc<Snapshot>>, stored: Option<&mut StoredCluster>) -> bool {
        let has_failed = snapshot.is_none();
        self.unsaved.extend(snapshot.filter(|_| self.epoch.is_some()));
        let Some(stored) = stored else { return false };
        stored.polls.append(&mut self.unsaved);
        stored.has_failed = has_failed;
        self.read_count = stored.polls.len();
        true
    }
}
