//! How many records a reader could still get.

use crate::{Log, Offset, Probe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backlog {
    pub records: i64,
    pub exact: bool,
    /// No readable record lies before this offset.
    pub oldest: Offset,
}

/// The offsets that are left to a reader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unread {
    pub from: Offset,
    /// As far as the reader may go.
    pub horizon: Offset,
    /// Only a `read_uncommitted` reader can have committed past the last stable offset.
    pub reads_uncommitted: bool,
}

impl Unread {
    pub fn of(log: Log, committed: Offset) -> Self {
        let stable = log.stable.unwrap_or(log.end);
        let reads_uncommitted = committed > stable;
        let from = committed.max(log.start.unwrap_or(0));
        Self { from, horizon: if reads_uncommitted { log.end } else { stable }, reads_uncommitted }
    }

    /// Whether the probe looked at these very offsets.
    pub fn is_covered_by(&self, probe: &Probe) -> bool {
        probe.from == self.from && probe.to <= self.horizon
    }
}

/// As Kafka's own tools give it, but never below 0. Only a share group has records `done_ahead` of its commit.
pub fn lag(end: Offset, committed: Offset, done_ahead: i64) -> i64 {
    end.saturating_sub(committed).saturating_sub(done_ahead).max(0)
}

pub fn backlog(log: Log, committed: Offset, stands_still: bool, probe: Option<&Probe>) -> Backlog {
    let unread = Unread::of(log, committed);
    match probe.filter(|probe| unread.is_covered_by(probe)) {
        _ if unread.from >= log.end || (stands_still && unread.from >= unread.horizon) => {
            Backlog { records: 0, exact: true, oldest: unread.from }
        }
        Some(probe) => Backlog {
            records: probe.readable.saturating_add(unread.horizon - probe.to),
            exact: probe.to == unread.horizon,
            oldest: probe.first_offset.unwrap_or(probe.to),
        },
        None => Backlog { records: log.end - unread.from, exact: false, oldest: unread.from },
    }
}

/// With no commit a reader may begin anywhere, so this is only a bound.
pub fn backlog_without_commit(log: Log) -> Backlog {
    let oldest = log.start.unwrap_or(0);
    let records = (log.end - oldest).max(0);
    Backlog { records, exact: records == 0, oldest }
}
