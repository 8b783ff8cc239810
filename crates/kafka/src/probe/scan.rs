//! Reads the records of a batch of probes.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tidemark_core::{Offset, Probe, ProbeRequest};

use crate::client::Reader;
use crate::ffi::{Fetched, KafkaCode};

const MAX_BATCH_SIZE: usize = 50;

/// How long one attempt at a batch may take, for a connection with this timeout.
pub fn batch_timeout(request_timeout: Duration) -> Duration {
    request_timeout * 3 / 5
}

/// Removes the first requests that one reader can serve together. They have the same isolation level and distinct
/// partitions.
pub fn take_batch(waiting: &mut VecDeque<ProbeRequest>) -> Vec<Scan> {
    let mut batch: Vec<Scan> = Vec::new();
    waiting.retain(|request| {
        let is_compatible = |scan: &Scan| {
            scan.request.reads_uncommitted == request.reads_uncommitted
                && !scan.reads_partition(&request.topic, request.partition)
        };
        let is_taken = batch.len() < MAX_BATCH_SIZE && batch.iter().all(is_compatible);
        if is_taken {
            batch.push(Scan::new(request.clone()));
        }
        !is_taken
    });
    batch
}

/// Reads until every scan has ended, or for `batch_timeout`.
pub fn read_until_done(reader: &mut Reader, scans: &mut [Scan]) {
    let deadline = Instant::now() + batch_timeout(reader.client().timeout());
    while let Some(remaining) =
        deadline.checked_duration_since(Instant::now()).filter(|_| scans.iter().any(Scan::is_running))
    {
        let finished = reader.next(remaining, |fetched| {
            let scan = scans
                .iter_mut()
                .find(|scan| scan.is_running() && scan.reads_partition(fetched.topic, fetched.partition))?;
            scan.apply(&fetched);
            (!scan.is_running()).then(|| (scan.request.topic.clone(), scan.request.partition))
        });
        if let Some((topic, partition)) = finished.flatten() {
            reader.stop(&topic, partition);
        }
    }
}

/// A probe in progress.
pub struct Scan {
    pub request: ProbeRequest,
    pub probe: Probe,
    bytes: usize,
    /// `None` while the scan is running.
    outcome: Option<Result<(), KafkaCode>>,
}

impl Scan {
    pub fn new(request: ProbeRequest) -> Self {
        let from = request.from;
        let probe = Probe { at: 0, from, to: from, readable: 0, first_offset: None, first_timestamp: None };
        Self { request, probe, bytes: 0, outcome: None }
    }

    /// Whether the broker refused the read, because Tidemark lacks the Read ACL.
    pub fn was_denied(&self) -> bool {
        self.outcome == Some(Err(KafkaCode::TOPIC_AUTHORIZATION_FAILED))
    }

    /// Whether the probe covers at least one offset.
    pub fn has_advanced(&self) -> bool {
        self.probe.to > self.probe.from
    }

    /// Whether the broker has sent neither a record nor an error.
    pub fn got_nothing(&self) -> bool {
        self.is_running() && !self.has_advanced()
    }

    fn reads_partition(&self, topic: &str, partition: i32) -> bool {
        self.request.partition == partition && &*self.request.topic == topic
    }

    fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    fn apply(&mut self, fetched: &Fetched<'_>) {
        match &fetched.record {
            Ok(record) if fetched.offset < self.request.to => {
                if self.probe.readable == 0 {
                    self.probe.first_offset = Some(fetched.offset);
                    self.probe.first_timestamp = record.timestamp;
                }
                self.probe.readable += 1;
                self.probe.to = fetched.offset + 1;
                self.bytes += record.key.len() + record.value.map_or(0, <[u8]>::len);
                let is_full = self.probe.readable >= self.request.max_records || self.bytes >= ProbeRequest::MAX_BYTES;
                if is_full || self.probe.to == self.request.to {
                    self.finish(self.probe.to);
                }
            }
            Ok(_) | Err(KafkaCode::PARTITION_EOF) => self.finish(fetched.offset),
            Err(code) => self.outcome = Some(Err(*code)),
        }
    }

    fn finish(&mut self, reached: Offset) {
        self.probe.to = reached.min(self.request.to).max(self.probe.to);
        self.outcome = Some(Ok(()));
    }
}
