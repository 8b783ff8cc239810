//! One poll: read, judge, save, alert, publish.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidemark_core::{Observation, Snapshot, events_between};
use tidemark_store::Error;
use tidemark_types::{LastPoll, Millis};

use super::Loop;
use crate::watched::Watched;
use crate::{SAVE_DEADLINE, now};

/// The usual poll is the median of this many.
const RECENT_POLLS: usize = 5;

impl Loop {
    /// A poll that overruns delays the next; two never overlap.
    pub(super) fn poll_on_schedule(&mut self) {
        let began = Instant::now();
        self.poll();
        self.count(began.elapsed());
        self.common.polls.send_replace(());
        self.common.runtime.spawn(keep_up(self.cluster.clone()));
        self.share_report();
        // After a time of mirroring, `due` lies far back.
        let due = if began - self.due > self.refresh() { began } else { self.due };
        self.due = (due + self.refresh()).max(Instant::now());
    }

    fn poll(&mut self) {
        let (began, nothing, replica) = (Instant::now(), Observation::default(), self.common.leases.replica.clone());
        let polled = self.collector.poll(self.last.as_ref().map_or(&nothing, |last| &last.observation));
        self.log_change(polled.as_ref().err());
        let last_poll = |error| {
            Some(LastPoll { finished_at: now(), duration_ms: began.elapsed().as_millis() as Millis, error, replica })
        };
        match polled {
            Ok(observation) => {
                let (snapshot, saved) = self.record(observation);
                self.alert_on(&snapshot);
                let usual_poll = self.usual_poll(began.elapsed());
                self.cluster.published.send_modify(|state| {
                    state.show(snapshot, saved);
                    (state.report.last_poll, state.report.usual_poll) = (last_poll(None), usual_poll);
                    state.skipped_records = self.collector.skipped_records();
                });
            }
            Err(error) => {
                self.cluster.archive.note_break();
                self.cluster.published.send_modify(|state| state.report.last_poll = last_poll(Some(error)));
            }
        }
    }

    fn count(&self, took: Duration) {
        self.cluster.published.send_modify(|state| {
            let (counts, last_poll) = (&mut state.counts, &state.report.last_poll);
            counts.polls += 1;
            counts.failures += u64::from(last_poll.as_ref().is_some_and(|poll| poll.error.is_some()));
            counts.overruns += u64::from(took > self.refresh());
        });
    }

    /// Judges a poll and stores it. Also returns whether it is in the database.
    fn record(&mut self, observation: Observation) -> (Arc<Snapshot>, bool) {
        let (archive, before, runtime) = (&self.cluster.archive, self.last.take(), &self.common.runtime);
        let checkpoint = archive.checkpoint_if_due(&self.judge, observation.at);
        let snapshot = self.judge.step(observation, &self.cluster.rules(), before.as_deref());
        self.collector.request_probes(&self.judge, &snapshot);
        let events = before.map(|before| events_between(&before, &snapshot)).unwrap_or_default();
        let appended = checkpoint.and_then(|checkpoint| archive.append(&snapshot, events, checkpoint));
        // Spawned, so that a write which misses the deadline still ends.
        let saving = runtime.spawn(save(self.cluster.clone(), appended));
        let saved = runtime.block_on(async { tokio::time::timeout(SAVE_DEADLINE, saving).await });
        (self.last.insert(Arc::new(snapshot)).clone(), matches!(saved, Ok(Ok(true))))
    }

    fn usual_poll(&mut self, latest: Duration) -> Millis {
        self.durations.truncate(RECENT_POLLS - 1);
        self.durations.push_front(latest.as_millis() as Millis);
        let mut sorted = Vec::from(self.durations.clone());
        sorted.sort_unstable();
        sorted[sorted.len() / 2]
    }

    fn log_change(&self, error: Option<&String>) {
        let name = &self.cluster.name;
        match (self.cluster.state().report.last_poll.map(|poll| poll.error.is_some()), error) {
            (None | Some(false), Some(error)) => tracing::warn!("cluster `{name}`: {error}"),
            (None | Some(true), None) => tracing::info!("cluster `{name}` answers"),
            _ => {}
        }
    }
}

async fn save(cluster: Arc<Watched>, appended: Result<(), Error>) -> bool {
    let outcome = appended.and(cluster.archive.save().await);
    cluster.published.send_modify(|state| note_outcome(&mut state.report.save_error, &outcome));
    outcome.is_ok()
}

async fn keep_up(cluster: Arc<Watched>) {
    let outcome = cluster.archive.maintain(now()).await;
    cluster.published.send_modify(|state| note_outcome(&mut state.report.upkeep_error, &outcome));
}

fn note_outcome(shown: &mut Option<String>, outcome: &Result<(), Error>) {
    let error = outcome.as_ref().err().map(ToString::to_string);
    if let Some(error) = error.as_ref().filter(|_| shown.is_none()) {
        tracing::error!("history cannot be written: {error}");
    }
    *shown = error;
}
