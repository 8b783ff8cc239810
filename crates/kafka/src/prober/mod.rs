//! Counts readable records for the judge, on a thread beside the poll. No key or value is kept.

mod scan;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tidemark_core::{Fault, Offset, Probe, ProbeRequest};
use tidemark_types::Name;

use self::scan::{PATIENCE, Scan, next_batch, read_until_done};
use crate::client::Client;
use crate::connection::Connection;
use crate::fault::Code;
use crate::ffi::Reader;
use crate::{Clock, lock};

const RETRY_WHEN_DENIED: Duration = Duration::from_secs(60);

/// A reader that has met more is replaced between two rounds, since nothing else makes it forget them.
const MOST_TOPICS: usize = 40;

/// By topic and partition.
pub type Probes = HashMap<Name, HashMap<i32, Vec<Arc<Probe>>>>;

#[derive(Default)]
struct Findings {
    probes: Probes,
    /// Topics that may not be read, and when that was last found.
    denied: HashMap<Name, Instant>,
    /// A round has been asked for, and has not ended.
    is_busy: bool,
}

/// Its thread ends when it is dropped.
pub struct Prober {
    rounds: SyncSender<Vec<ProbeRequest>>,
    findings: Arc<Mutex<Findings>>,
    refresh: Duration,
}

impl Prober {
    /// A round has half a refresh period to start its probes in.
    pub fn start(connection: Connection, refresh: Duration, clock: Clock) -> Self {
        let (rounds, inbox) = sync_channel(1);
        let findings = Arc::<Mutex<Findings>>::default();
        let shared = findings.clone();
        std::thread::spawn(move || {
            Worker { connection, readers: [None, None], findings: shared, clock }.run(&inbox, refresh)
        });
        Self { rounds, findings, refresh }
    }

    /// `wanted` is told the topics not to ask for yet.
    pub fn request(&self, wanted: impl FnOnce(&BTreeSet<Name>) -> Vec<ProbeRequest>) {
        let mut findings = lock(&self.findings);
        // One that is still wanted has been tried again by then.
        findings.denied.retain(|_, at| at.elapsed() < RETRY_WHEN_DENIED + 3 * self.refresh + PATIENCE);
        let resting = findings.denied.iter().filter(|(_, at)| at.elapsed() <= RETRY_WHEN_DENIED);
        let requests = wanted(&resting.map(|(topic, _)| topic.clone()).collect());
        // A round that comes while another runs is dropped; the next poll asks again.
        if !requests.is_empty() && !findings.is_busy {
            findings.is_busy = self.rounds.try_send(requests).is_ok();
        }
    }

    pub fn is_busy(&self) -> bool {
        lock(&self.findings).is_busy
    }

    /// The probes finished since the last call.
    pub fn take_probes(&self) -> Probes {
        std::mem::take(&mut lock(&self.findings).probes)
    }

    pub fn denied_topics(&self) -> BTreeSet<Name> {
        lock(&self.findings).denied.keys().cloned().collect()
    }
}

struct Worker {
    connection: Connection,
    /// For `read_committed` and for `read_uncommitted`; each is made when first needed.
    readers: [Option<Reader>; 2],
    findings: Arc<Mutex<Findings>>,
    clock: Clock,
}

impl Worker {
    fn run(mut self, inbox: &Receiver<Vec<ProbeRequest>>, refresh: Duration) {
        loop {
            match inbox.recv_timeout(refresh) {
                Ok(round) => self.probe_round(round.into(), refresh / 2),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.tend_readers();
        }
    }

    fn probe_round(&mut self, mut waiting: VecDeque<ProbeRequest>, budget: Duration) {
        let began = Instant::now();
        while !waiting.is_empty() && began.elapsed() < budget {
            if let Err(error) = self.probe(next_batch(&mut waiting)) {
                tracing::warn!("cannot probe: {error}");
            }
        }
        lock(&self.findings).is_busy = false;
    }

    /// An idle handle still reconnects by itself, and would do so with a token or a certificate that has expired.
    fn tend_readers(&mut self) {
        self.drop_readers(|reader| reader.is_outdated() || reader.ever_read.len() > MOST_TOPICS);
        self.readers.iter().flatten().for_each(Reader::attend);
    }

    fn drop_readers(&mut self, is_spent: fn(&Reader) -> bool) {
        self.readers.iter_mut().for_each(|reader| drop(reader.take_if(|reader| is_spent(reader))));
    }

    fn probe(&mut self, mut scans: Vec<Scan>) -> Result<(), String> {
        let uncommitted = scans.iter().any(|scan| scan.request.reads_uncommitted);
        self.drop_readers(Reader::is_outdated);
        let reader = match &mut self.readers[usize::from(uncommitted)] {
            Some(reader) => reader,
            vacant => vacant.insert(open_reader(&self.connection, uncommitted)?),
        };
        reader.attend();
        let at = (self.clock)();
        scans
            .retain(|Scan { request, .. }| reader.start(&request.topic, request.partition, Some(request.from)).is_ok());
        read_until_done(reader, &mut scans);
        reader.stop_all();
        let mut findings = lock(&self.findings);
        for Scan { request, probe, outcome, .. } in scans {
            if outcome == Some(Err(Code::TOPIC_DENIED)) {
                findings.denied.insert(request.topic, Instant::now());
            } else if probe.to > probe.from {
                findings.denied.remove(&request.topic);
                findings
                    .probes
                    .entry(request.topic)
                    .or_default()
                    .entry(request.partition)
                    .or_default()
                    .push(Arc::new(Probe { at, ..probe }));
            }
        }
        Ok(())
    }
}

/// One probe, waited for. `None` if nothing is readable.
pub fn first_record(connection: &Connection, request: ProbeRequest) -> Result<Option<Offset>, Fault> {
    let mut worker =
        Worker { connection: connection.clone(), readers: [None, None], findings: Arc::default(), clock: || 0 };
    worker.probe(vec![Scan::new(request.clone())])?;
    let findings = lock(&worker.findings);
    match findings.probes.values().flat_map(HashMap::values).flatten().next() {
        Some(probe) if probe.first_offset.is_some() || probe.to == request.to => Ok(probe.first_offset),
        _ if findings.denied.is_empty() => Err("no record came in time".into()),
        _ => Err("Tidemark needs the Read right on the topic".into()),
    }
}

fn open_reader(connection: &Connection, uncommitted: bool) -> Result<Reader, String> {
    let settings = [
        ("isolation.level", if uncommitted { "read_uncommitted" } else { "read_committed" }),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "error"),
        ("max.partition.fetch.bytes", "131072"),
        ("queued.max.messages.kbytes", "4096"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.wait.max.ms", "20"),
    ];
    Reader::new(Client::new(connection, &settings)?).ok_or_else(|| "out of memory".to_owned())
}
