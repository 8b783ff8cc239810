//! Reads the records of a batch of probes.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tidemark_core::{Offset, Probe, ProbeRequest};

use crate::fault::Code;
use crate::ffi::{Delivery, Reader};

const AT_ONCE: usize = 50;
pub const PATIENCE: Duration = Duration::from_secs(3);

/// The first requests that one reader can serve together: of one isolation level, and no partition twice.
pub fn next_batch(waiting: &mut VecDeque<ProbeRequest>) -> Vec<Scan> {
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

pub fn read_until_done(reader: &mut Reader, scans: &mut [Scan]) {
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
pub struct Scan {
    pub request: ProbeRequest,
    pub probe: Probe,
    bytes: usize,
    pub outcome: Option<Result<(), Code>>,
}

impl Scan {
    pub fn new(request: ProbeRequest) -> Self {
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
