//! Counts the records that a consumer can still read.

use crate::{LogOffsets, Offset, Probe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backlog {
    pub records: i64,
    pub exact: bool,
    /// No readable record lies before this offset.
    pub oldest: Offset,
}

/// The offsets that a consumer has not read yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnreadRange {
    pub from: Offset,
    /// The offset up to which the consumer may read.
    pub to: Offset,
    /// Only a `read_uncommitted` consumer can have committed past the last stable offset.
    pub reads_uncommitted: bool,
}

impl UnreadRange {
    pub fn new(log: LogOffsets, committed: Offset) -> Self {
        let stable = log.stable.unwrap_or(log.end);
        let reads_uncommitted = committed > stable;
        let from = committed.max(log.start.unwrap_or(0));
        Self { from, to: if reads_uncommitted { log.end } else { stable }, reads_uncommitted }
    }

    /// Whether the probe began at the start of this range and stayed inside it.
    pub fn is_covered_by(&self, probe: &Probe) -> bool {
        probe.from == self.from && probe.to <= self.to
    }
}

/// The lag as Kafka's own tools give it, but never below 0. Only a share group has records `done_ahead` of its commit.
pub fn lag(end: Offset, committed: Offset, done_ahead: i64) -> i64 {
    end.saturating_sub(committed).saturating_sub(done_ahead).max(0)
}

pub fn backlog(log: LogOffsets, committed: Offset, commit_is_unchanged: bool, probe: Option<&Probe>) -> Backlog {
    let unread = UnreadRange::new(log, committed);
    match probe.filter(|probe| unread.is_covered_by(probe)) {
        _ if unread.from >= log.end || (commit_is_unchanged && unread.from >= unread.to) => {
            Backlog { records: 0, exact: true, oldest: unread.from }
        }
        Some(probe) => Backlog {
            records: probe.readable.saturating_add(unread.to - probe.to),
            exact: probe.to == unread.to,
            oldest: probe.first_offset.unwrap_or(probe.to),
        },
        None => Backlog { records: log.end - unread.from, exact: false, oldest: unread.from },
    }
}

/// With no commit, a consumer may begin at any offset, so the result is only an upper bound.
pub fn backlog_without_commit(log: LogOffsets) -> Backlog {
    let oldest = log.start.unwrap_or(0);
    let records = (log.end - oldest).max(0);
    Backlog { records, exact: records == 0, oldest }
}
