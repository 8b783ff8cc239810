//! Shows a cluster that another replica polls, by judging the frames that it stores.

use std::sync::Arc;

use tidemark_core::Snapshot;
use tidemark_store::{Batch, Error, Next, Restored, Shelf};

use super::{Course, Loop};
use crate::now;
use crate::watched::Report;

impl Loop {
    /// For the other replicas, which would not otherwise hear of a poll that failed. The next poll tries again.
    pub(super) fn share_report(&self) {
        let Some(fence) = self.tenure.filter(|_| self.common.store.is_shared()) else { return };
        let (store, mut batch) = (self.common.store.clone(), Batch::default());
        batch.put(Shelf::LastPolls, &self.cluster.name, ("", now()), &self.cluster.state().report);
        self.common.runtime.spawn(async move { store.write_under(fence, &batch).await.ok() });
    }

    /// The report is read first, so that it never vouches for a poll that has not arrived.
    pub(super) fn mirror(&mut self) -> Result<(), Error> {
        let runtime = self.common.runtime.clone();
        if let Course::StandingIn(seq) = self.course
            && !runtime.block_on(self.cluster.archive.has_stored_from(seq))?
        {
            return Ok(());
        }
        let report = match runtime.block_on(self.common.store.find::<Report>(Shelf::LastPolls, &self.cluster.name)) {
            // The next poll replaces it.
            Err(Error::Damaged(_)) => None,
            found => found?,
        };
        let mut has_news = self.catch_up()?;
        if let Some(report) = report {
            has_news |= self
                .cluster
                .published
                .send_if_modified(|state| std::mem::replace(&mut state.report, report.clone()) != report);
        }
        if has_news {
            self.common.polls.send_replace(());
        }
        runtime.block_on(self.cluster.archive.drop_sealed_heads())
    }

    /// With no word from whoever holds the cluster, this replica looks for itself, and stores nothing.
    pub(super) fn must_stand_in(&self) -> bool {
        matches!(self.course, Course::StandingIn(_)) || self.common.store.is_away() || self.is_holder_silent()
    }

    /// Whether the holder's polls have stopped arriving, although it has no complaint about Kafka.
    fn is_holder_silent(&self) -> bool {
        let health = self.cluster.health(now());
        health.stale && health.last_poll.is_some_and(|poll| poll.error.is_none())
    }

    /// Returns whether there was a poll to show.
    fn catch_up(&mut self) -> Result<bool, Error> {
        let (runtime, cluster, mut has_news) = (self.common.runtime.clone(), self.cluster.clone(), false);
        loop {
            let next = match self.course {
                Course::InStep => runtime.block_on(cluster.archive.next_stored())?,
                _ => Next::Gap,
            };
            let snapshot = match next {
                Next::Nothing => return Ok(has_news),
                Next::Poll(observation) => Some(self.judge.step(observation, &cluster.rules(), self.last.as_deref())),
                Next::Gap => {
                    self.course = Course::Strayed;
                    let Restored { judge, snapshot } = runtime.block_on(cluster.archive.restore(&cluster.rules()))?;
                    (self.judge, self.course) = (judge, Course::InStep);
                    snapshot
                }
            };
            self.last = snapshot.map(Arc::new);
            has_news |= self.last.clone().is_some_and(|snapshot| self.show_if_newer(snapshot));
        }
    }

    /// After an outage the store brings polls that are older than this replica's own.
    fn show_if_newer(&mut self, snapshot: Arc<Snapshot>) -> bool {
        let at = snapshot.observation.at;
        let is_newer = self.cluster.state().snapshot.is_none_or(|shown| shown.observation.at < at);
        if is_newer {
            self.collector.follow_beside(&snapshot.observation);
            self.alert_on(&snapshot);
            self.cluster.published.send_modify(|state| state.show(snapshot, true));
        }
        is_newer
    }
}
