//! Counts readable records for the judge, on a thread beside the poll. No key or value is kept.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tidemark_core::{Fault, Offset, Probe, ProbeRequest};
use tidemark_types::Name;

use crate::client::Client;
use crate::connection::Connection;
use crate::fault::Code;
use crate::ffi::{Delivery, Reader};
use crate::{Clock, lock};

const AT_ONCE: usize = 50;
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_WHEN_DENIED: Duration = Duration::from_secs(60);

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
            Worker { connection, readers: [None, None], findings: shared, clock }.run(&inbox, refresh / 2)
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
    fn run(mut self, inbox: &Receiver<Vec<ProbeRequest>>, budget: Duration) {
        for round in inbox {
            let (mut waiting, began) = (VecDeque::from(round), Instant::now());
            while !waiting.is_empty() && began.elapsed() < budget {
                if let Err(error) = self.probe(next_batch(&mut waiting)) {
                    tracing::warn!("cannot probe: {error}");
                }
            }
            lock(&self.findings).is_busy = false;
        }
    }

    fn probe(&mut self, mut scans: Vec<Scan>) -> Result<(), String> {
        let uncommitted = scans.iter().any(|scan| scan.request.reads_uncommitted);
        self.readers.iter_mut().for_each(|reader| drop(reader.take_if(|reader| reader.is_outdated())));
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

/// The first requests that one reader can serve together: of one isolation level, and no partition twice.
fn next_batch(waiting: &mut VecDeque<ProbeRequest>) -> Vec<Scan> {
    let mut batch: Vec<Scan> = Vec::new();
    waiting.retain(|request| {
        let fits = |scan: &Scan| {
            scan.request.reads_uncommitted == request.reads_uncommitted
                && !scan.is_of(&request.topic, request.partition)
        };
        let taken = batch.len() < AT_ONCE && batch.iter().all(fits);
        if taken {
            batch.push(Scan::new(request.clone()));
        }
        !taken
    });
    batch
}

fn read_until_done(reader: &mut Reader, scans: &mut [Scan]) {
    let deadline = Instant::now() + PATIENCE;
    while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| scans.iter().any(Scan::is_open)) {
        let finished = reader.next(left, |delivery| {
            let scan =
                scans.iter_mut().find(|scan| scan.is_open() && scan.is_of(delivery.topic, delivery.partition))?;
            scan.take(&delivery);
            (!scan.is_open()).then(|| (scan.request.topic.clone(), scan.request.partition))
        });
        if let Some((topic, partition)) = finished.flatten() {
            reader.stop(&topic, partition);
        }
    }
}

/// A probe under way.
struct Scan {
    request: ProbeRequest,
    probe: Probe,
    bytes: usize,
    outcome: Option<Result<(), Code>>,
}

impl Scan {
    fn new(request: ProbeRequest) -> Self {
        let from = request.from;
        let probe = Probe { at: 0, from, to: from, readable: 0, first_offset: None, first_timestamp: None };
        Self { request, probe, bytes: 0, outcome: None }
    }

    fn is_of(&self, topic: &str, partition: i32) -> bool {
        self.request.partition == partition && &*self.request.topic == topic
    }

    fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    fn take(&mut self, delivery: &Delivery<'_>) {
        match &delivery.record {
            Ok(record) if delivery.offset < self.request.to => {
                if self.probe.readable == 0 {
                    (self.probe.first_offset, self.probe.first_timestamp) = (Some(delivery.offset), record.timestamp);
                }
                self.probe.readable += 1;
                self.probe.to = delivery.offset + 1;
                self.bytes += record.key.len() + record.value.map_or(0, <[u8]>::len);
                let is_full = self.probe.readable >= self.request.records || self.bytes >= ProbeRequest::MAX_BYTES;
                if is_full || self.probe.to == self.request.to {
                    self.finish(self.probe.to);
                }
            }
            Ok(_) | Err(Code::END_OF_PARTITION) => self.finish(delivery.offset),
            Err(code) => self.outcome = Some(Err(*code)),
        }
    }

    fn finish(&mut self, reached: Offset) {
        self.probe.to = reached.min(self.request.to).max(self.probe.to);
        self.outcome = Some(Ok(()));
    }
}
