//! One partition's log, with the fate of each offset.

use std::ops::Range;

use tidemark_core::{LogOffsets, Probe, ProbeRequest};
use tidemark_types::{Millis, SECOND};

use crate::story::{Seconds, Timestamps};

const EPOCH: Seconds = 1_700_000_000;

pub fn to_millis(time: Seconds) -> Millis {
    (EPOCH + time) * SECOND
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// A transaction marker or an aborted record.
    Unreadable,
    Unread,
    /// Compaction removed the record before the group read it.
    Compacted,
    /// A consumer has read the record, but has not committed it.
    Read,
    Committed,
    /// A consumer read the record and died, and the next one continued after it.
    NeverCommitted,
    /// The group continued after the record at this time, and had never read it.
    Missed(Seconds),
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub arrived_at: Seconds,
    pub fate: Fate,
}

#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    pub start: usize,
}

impl Entry {
    pub fn is_readable(&self) -> bool {
        !matches!(self.fate, Fate::Unreadable | Fate::Compacted)
    }
}

impl Log {
    pub fn end(&self) -> usize {
        self.entries.len()
    }

    pub fn append(&mut self, count: usize, fate: Fate, arrived_at: Seconds) {
        self.entries.extend(std::iter::repeat_n(Entry { arrived_at, fate }, count));
    }

    /// The first offset that arrived at this time or later.
    pub fn offset_at(&self, time: Seconds) -> usize {
        self.entries.partition_point(|entry| entry.arrived_at < time)
    }

    pub fn first_readable(&self, from: usize) -> Option<usize> {
        (from.max(self.start)..self.end()).find(|offset| self.entries[*offset].is_readable())
    }

    pub fn change_fate(&mut self, offsets: Range<usize>, from: Fate, to: Fate) {
        let entries = self.entries.get_mut(offsets).unwrap_or_default();
        entries.iter_mut().filter(|entry| entry.fate == from).for_each(|entry| entry.fate = to);
    }

    pub fn offsets(&self) -> LogOffsets {
        LogOffsets { start: Some(self.start as i64), stable: Some(self.end() as i64), end: self.end() as i64 }
    }

    pub fn probe(&self, request: &ProbeRequest, timestamps: Timestamps, now: Seconds) -> Probe {
        let readable = (request.from..request.to).filter(|offset| self.entries[*offset as usize].is_readable());
        let found = Vec::from_iter(readable.take(request.max_records as usize));
        let timestamp = |offset: &i64| {
            let right = to_millis(self.entries[*offset as usize].arrived_at);
            match timestamps {
                Timestamps::Right => right,
                Timestamps::InSeconds => right / SECOND,
                Timestamps::OffBy(error) => right + error * SECOND,
            }
        };
        Probe {
            at: to_millis(now),
            from: request.from,
            to: found.last().filter(|_| found.len() as i64 == request.max_records).map_or(request.to, |last| last + 1),
            readable: found.len() as i64,
            first_offset: found.first().copied(),
            first_timestamp: found.first().map(timestamp),
        }
    }
}
