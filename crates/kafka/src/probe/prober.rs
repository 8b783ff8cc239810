//! Runs rounds of probes on a background thread, so that a poll never waits for them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tidemark_core::{Probe, ProbeRequest};
use tidemark_types::Name;

use super::reader::ProbeReader;
use super::scan::{Scan, batch_timeout, take_batch};
use crate::client::Connection;
use crate::worker::{self, Worker};
use crate::{Clock, lock};

const DENIED_RETRY_INTERVAL: Duration = Duration::from_secs(60);

/// Keyed by topic and partition.
pub type Probes = HashMap<Name, HashMap<i32, Vec<Arc<Probe>>>>;

#[derive(Default)]
struct ProberState {
    /// Finished probes that no poll has taken yet.
    probes: Probes,
    /// Topics on which Tidemark lacks the Read ACL, each with the time of the last refusal.
    denied_topics: HashMap<Name, Instant>,
    /// Whether a round has been requested and has not ended.
    is_busy: bool,
}

/// Its thread stops when it is dropped.
pub struct Prober {
    worker: Worker<Vec<ProbeRequest>>,
    state: Arc<Mutex<ProberState>>,
    poll_interval: Duration,
    /// The longest that a batch takes, with its second attempt.
    batch_duration: Duration,
}

impl Prober {
    pub fn start(connection: Connection, poll_interval: Duration, clock: Clock) -> Self {
        let batch_duration = 2 * batch_timeout(connection.timeout);
        let state = Arc::<Mutex<ProberState>>::default();
        let shared = state.clone();
        let worker = Worker::spawn("prober", move |rounds| {
            run_rounds(ProbeReader::new(connection), &shared, rounds, poll_interval, clock);
        });
        Self { worker, state, poll_interval, batch_duration }
    }

    /// The topics that were refused too recently to try again.
    pub fn topics_not_to_probe(&self) -> BTreeSet<Name> {
        let state = lock(&self.state);
        let recent = state.denied_topics.iter().filter(|(_, at)| at.elapsed() <= DENIED_RETRY_INTERVAL);
        recent.map(|(topic, _)| topic.clone()).collect()
    }

    /// Starts a round. If one is still running, the requests are dropped, and the next poll makes them again.
    pub fn request(&self, requests: Vec<ProbeRequest>) {
        let mut state = lock(&self.state);
        // A topic that still needs a probe is retried within this time, so an older refusal no longer matters.
        let max_age = DENIED_RETRY_INTERVAL + 3 * self.poll_interval + self.batch_duration;
        state.denied_topics.retain(|_, at| at.elapsed() < max_age);
        if !requests.is_empty() && !state.is_busy {
            state.is_busy = self.worker.try_send(requests);
        }
    }

    pub fn is_busy(&self) -> bool {
        lock(&self.state).is_busy
    }

    /// The probes that have finished since the last call.
    pub fn take_probes(&self) -> Probes {
        std::mem::take(&mut lock(&self.state).probes)
    }

    pub fn denied_topics(&self) -> BTreeSet<Name> {
        lock(&self.state).denied_topics.keys().cloned().collect()
    }

    /// If the prober's thread has panicked, raises that panic on the calling thread.
    pub fn propagate_panic(&mut self) {
        self.worker.propagate_panic();
    }
}

/// The prober's thread. A round starts new batches for half a poll interval, and drops the requests that remain.
fn run_rounds(
    mut reader: ProbeReader,
    state: &Mutex<ProberState>,
    rounds: &Receiver<Vec<ProbeRequest>>,
    poll_interval: Duration,
    clock: Clock,
) {
    loop {
        match rounds.recv_timeout(poll_interval) {
            Ok(requests) => {
                let mut waiting = VecDeque::from(requests);
                let deadline = Instant::now() + poll_interval / 2;
                // No round is sent while `is_busy` is set, so `is_stopped` has no message to discard.
                while !waiting.is_empty() && Instant::now() < deadline && !worker::is_stopped(rounds) {
                    match reader.read_batch(take_batch(&mut waiting), clock) {
                        Ok(scans) => lock(state).record_results(scans),
                        Err(error) => tracing::warn!("cannot probe: {error}"),
                    }
                }
                lock(state).is_busy = false;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        reader.maintain_clients();
    }
}

impl ProberState {
    fn record_results(&mut self, scans: Vec<Scan>) {
        for scan in scans {
            if scan.was_denied() {
                self.denied_topics.insert(scan.request.topic, Instant::now());
            } else if scan.has_advanced() {
                self.denied_topics.remove(&scan.request.topic);
                let partitions = self.probes.entry(scan.request.topic).or_default();
                partitions.entry(scan.request.partition).or_default().push(Arc::new(scan.probe));
            }
        }
    }
}
