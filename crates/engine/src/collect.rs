//! One cluster's loop: poll, judge, save, alert, publish.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tidemark_core::{Judge, Observation, Snapshot, events_between};
use tidemark_kafka::{Collector, CollectorSettings, CommitLog};
use tidemark_store::Restored;
use tidemark_types::{LastPoll, Millis};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::alerts::Alarms;
use crate::watched::{State, Watched};
use crate::{ClusterSettings, now};

/// How long a poll waits for the store before it is shown unsaved.
const SAVE_DEADLINE: Duration = Duration::from_secs(2);
/// The usual poll is the median of this many.
const RECENT_POLLS: usize = 5;

struct Loop {
    cluster: Arc<Watched>,
    collector: Collector,
    judge: Judge,
    durations: VecDeque<Millis>,
    alarms: Arc<Alarms>,
    runtime: Handle,
    polls: watch::Sender<()>,
}

pub fn start(
    settings: ClusterSettings,
    restored: Restored,
    alarms: &Arc<Alarms>,
    polls: &watch::Sender<()>,
) -> Result<Arc<Watched>, String> {
    let refresh = settings.collector.refresh;
    let state = State { snapshot: restored.snapshot.map(Arc::new), saved: true, ..State::default() };
    let cluster = Arc::new(Watched {
        name: settings.name,
        refresh: refresh.as_millis() as Millis,
        rules: Mutex::new(Arc::new(settings.rules)),
        archive: restored.archive,
        commits: CommitLog::default(),
        connection: settings.collector.connection.clone(),
        included: settings.collector.groups.clone(),
        openness: settings.openness,
        changing: Default::default(),
        published: watch::Sender::new(state),
    });
    let collector = Collector::new(settings.collector, &cluster.commits, now);
    let polling = Loop {
        cluster: cluster.clone(),
        collector,
        judge: restored.judge,
        durations: VecDeque::new(),
        alarms: alarms.clone(),
        runtime: Handle::current(),
        polls: polls.clone(),
    };
    let thread = std::thread::Builder::new().name("collector".to_owned());
    thread.spawn(move || polling.run(refresh)).map_err(|error| format!("cannot start a collector: {error}"))?;
    Ok(cluster)
}

/// One poll, with no store and no history.
pub fn look_once(settings: CollectorSettings) -> Result<Observation, String> {
    Collector::new(settings, &CommitLog::default(), now).poll(&Observation::default())
}

impl Loop {
    /// A poll that overruns delays the next; two never overlap.
    fn run(mut self, refresh: Duration) {
        let mut due = Instant::now();
        loop {
            let began = Instant::now();
            self.poll();
            self.count(began.elapsed() > refresh);
            self.polls.send_replace(());
            self.runtime.spawn(keep_up(self.cluster.clone()));
            due = (due + refresh).max(Instant::now());
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }

    fn poll(&mut self) {
        let (began, before) = (Instant::now(), self.cluster.state());
        let nothing = Observation::default();
        let polled = self.collector.poll(before.snapshot.as_ref().map_or(&nothing, |snapshot| &snapshot.observation));
        self.log_change(&before, polled.as_ref().err());
        let last_poll =
            |error| Some(LastPoll { finished_at: now(), duration_ms: began.elapsed().as_millis() as Millis, error });
        match polled {
            Ok(observation) => {
                let (snapshot, saved) = self.record(observation, before.snapshot.as_deref());
                self.judge.alerting =
                    self.alarms.evaluate(&self.cluster.name, &snapshot, self.cluster.archive.last_follows());
                let usual_poll = self.usual_poll(began.elapsed());
                self.cluster.published.send_modify(|state| {
                    (state.snapshot, state.saved, state.trends) = (Some(Arc::new(snapshot)), saved, Arc::default());
                    (state.last_poll, state.usual_poll) = (last_poll(None), usual_poll);
                    state.skipped_records = self.collector.skipped_records();
                });
            }
            Err(error) => {
                self.cluster.archive.note_break();
                self.cluster.published.send_modify(|state| state.last_poll = last_poll(Some(error)));
            }
        }
    }

    fn count(&self, overran: bool) {
        self.cluster.published.send_modify(|State { counts, last_poll, .. }| {
            counts.polls += 1;
            counts.failures += u64::from(last_poll.as_ref().is_some_and(|poll| poll.error.is_some()));
            counts.overruns += u64::from(overran);
        });
    }

    /// Judges a poll and stores it. Returns whether it is in the database.
    fn record(&mut self, observation: Observation, before: Option<&Snapshot>) -> (Snapshot, bool) {
        let archive = &self.cluster.archive;
        let checkpoint = archive.checkpoint_if_due(&self.judge, observation.at);
        let snapshot = self.judge.step(observation, &self.cluster.rules(), before);
        self.collector.request_probes(self.judge.probes_wanted(&snapshot));
        let events = before.map(|before| events_between(before, &snapshot)).unwrap_or_default();
        let appended = checkpoint.and_then(|checkpoint| archive.append(&snapshot, events, checkpoint));
        // Spawned, so that a write which misses the deadline still ends.
        let saving = self.runtime.spawn(save(self.cluster.clone(), appended));
        let saved = self.runtime.block_on(async { tokio::time::timeout(SAVE_DEADLINE, saving).await });
        (snapshot, matches!(saved, Ok(Ok(true))))
    }

    fn usual_poll(&mut self, latest: Duration) -> Millis {
        self.durations.truncate(RECENT_POLLS - 1);
        self.durations.push_front(latest.as_millis() as Millis);
        let mut sorted = Vec::from(self.durations.clone());
        sorted.sort_unstable();
        sorted[sorted.len() / 2]
    }

    fn log_change(&self, before: &State, error: Option<&String>) {
        let name = &self.cluster.name;
        match (before.last_poll.as_ref().map(|poll| poll.error.is_some()), error) {
            (None | Some(false), Some(error)) => tracing::warn!("cluster `{name}`: {error}"),
            (None | Some(true), None) => tracing::info!("cluster `{name}` answers"),
            _ => {}
        }
    }
}

async fn save(cluster: Arc<Watched>, appended: Result<(), tidemark_store::Error>) -> bool {
    let outcome = appended.and(cluster.archive.save().await);
    cluster.published.send_modify(|state| note_outcome(&mut state.save_error, &outcome));
    outcome.is_ok()
}

async fn keep_up(cluster: Arc<Watched>) {
    let outcome = cluster.archive.maintain(now()).await;
    cluster.published.send_modify(|state| note_outcome(&mut state.upkeep_error, &outcome));
}

fn note_outcome(shown: &mut Option<String>, outcome: &Result<(), tidemark_store::Error>) {
    let error = outcome.as_ref().err().map(ToString::to_string);
    if let Some(error) = error.as_ref().filter(|_| shown.is_none()) {
        tracing::error!("history cannot be written: {error}");
    }
    *shown = error;
}
