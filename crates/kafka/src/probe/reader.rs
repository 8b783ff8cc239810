//! The clients that probes read with, one for each isolation level.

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

pub struct ProbeReader {
    connection: Connection,
    /// For `read_committed` and for `read_uncommitted`. Each is created when it is first needed.
    readers: [Option<Reader>; 2],
}

impl ProbeReader {
    pub fn new(connection: Connection) -> Self {
        Self { connection, readers: [None, None] }
    }

    /// Runs scans of one isolation level, and returns those that could be started.
    pub fn read_batch(&mut self, mut scans: Vec<Scan>, clock: Clock) -> Result<Vec<Scan>, ConnectError> {
        let reads_uncommitted = scans.iter().any(|scan| scan.request.reads_uncommitted);
        self.drop_readers_if(|reader| reader.client().is_outdated());
        let reader = match &mut self.readers[usize::from(reads_uncommitted)] {
            Some(reader) => reader,
            vacant => vacant.insert(open_reader(&self.connection, reads_uncommitted)?),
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
        self.drop_readers_if(|reader| reader.client().is_outdated() || reader.known_topics.len() > MAX_TOPICS);
        for reader in self.readers.iter().flatten() {
            reader.client().keep_alive();
        }
    }

    fn drop_readers_if(&mut self, should_drop: fn(&Reader) -> bool) {
        for reader in &mut self.readers {
            reader.take_if(|reader| should_drop(reader));
        }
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

fn open_reader(connection: &Connection, reads_uncommitted: bool) -> Result<Reader, ConnectError> {
    let properties = [
        ("isolation.level", if reads_uncommitted { "read_uncommitted" } else { "read_committed" }),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "error"),
        ("max.partition.fetch.bytes", "131072"),
        ("queued.max.messages.kbytes", "4096"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.wait.max.ms", "20"),
    ];
    Client::new(connection, &properties)?.into_reader()
}
