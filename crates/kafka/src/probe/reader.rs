//! The clients that probes read with, one for each isolation level and wait.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use tidemark_core::{Offset, ProbeRequest};

use super::scan::{Scan, read_until_done};
use crate::Clock;
use crate::client::{Client, Connection, Reader};
use crate::diagnosis::ConnectError;

/// A client that has read more topics than this is replaced between two rounds. Nothing else makes librdkafka free the
/// memory that it holds for them.
const MAX_TOPICS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("no record came in time")]
    TimedOut,
    #[error("Tidemark needs the Read right on the topic")]
    Denied,
}

/// A short wait keeps probes at the end of a log fast. But before Kafka 3.8, a broker gives up a read from tiered
/// storage when the fetch's wait ends, so a probe that got nothing is repeated with a long one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FetchWait {
    Short,
    Long,
}

pub struct ProbeReader {
    connection: Connection,
    /// By whether they read uncommitted records, and by their wait. Each is created when it is first needed.
    readers: BTreeMap<(bool, FetchWait), Reader>,
}

impl ProbeReader {
    pub fn new(connection: Connection) -> Self {
        Self { connection, readers: BTreeMap::new() }
    }

    /// Runs scans of one isolation level, and returns those that could be started.
    pub fn read_batch(&mut self, scans: Vec<Scan>, clock: Clock) -> Result<Vec<Scan>, ConnectError> {
        let scans = self.read_once(scans, FetchWait::Short, clock)?;
        let (unanswered, mut scans): (Vec<_>, Vec<_>) = scans.into_iter().partition(Scan::got_nothing);
        if !unanswered.is_empty() {
            scans.extend(self.read_once(unanswered, FetchWait::Long, clock)?);
        }
        Ok(scans)
    }

    fn read_once(&mut self, mut scans: Vec<Scan>, wait: FetchWait, clock: Clock) -> Result<Vec<Scan>, ConnectError> {
        let reads_uncommitted = scans.iter().any(|scan| scan.request.reads_uncommitted);
        self.readers.retain(|_, reader| !reader.client().is_outdated());
        let reader = match self.readers.entry((reads_uncommitted, wait)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(open_reader(&self.connection, reads_uncommitted, wait)?),
        };
        reader.client().keep_alive();
        let started_at = clock();
        scans.retain_mut(|Scan { request, probe, .. }| {
            probe.at = started_at;
            reader.start(&request.topic, request.partition, Some(request.from)).is_ok()
        });
        read_until_done(reader, &mut scans);
        reader.stop_all();
        Ok(scans)
    }

    /// Call this while idle too. An idle client reconnects by itself, and would use an expired token or certificate.
    pub fn maintain_clients(&mut self) {
        self.readers.retain(|_, reader| !reader.client().is_outdated() && reader.known_topics.len() <= MAX_TOPICS);
        self.readers.values().for_each(|reader| reader.client().keep_alive());
    }
}

/// Runs one probe on the calling thread. `None` if the requested range has no readable record.
pub fn find_first_record(connection: &Connection, request: ProbeRequest) -> Result<Option<Offset>, ProbeError> {
    let scans = ProbeReader::new(connection.clone()).read_batch(vec![Scan::new(request)], || 0)?;
    let scan = scans.first().ok_or(ProbeError::TimedOut)?;
    if scan.was_denied() {
        Err(ProbeError::Denied)
    } else if scan.has_advanced() && (scan.probe.first_offset.is_some() || scan.probe.to == scan.request.to) {
        Ok(scan.probe.first_offset)
    } else {
        Err(ProbeError::TimedOut)
    }
}

fn open_reader(connection: &Connection, reads_uncommitted: bool, wait: FetchWait) -> Result<Reader, ConnectError> {
    let wait_ms = if wait == FetchWait::Short { 20 } else { connection.timeout.as_millis() / 2 }.to_string();
    let properties = [
        ("isolation.level", if reads_uncommitted { "read_uncommitted" } else { "read_committed" }),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "error"),
        ("max.partition.fetch.bytes", "131072"),
        ("queued.max.messages.kbytes", "4096"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.wait.max.ms", &wait_ms),
    ];
    Client::new(connection, &properties)?.into_reader()
}
