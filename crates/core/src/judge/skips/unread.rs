//! Counts the records after a commit. The count outlives the records, so a loss is reported in records, not offsets.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tidemark_types::RecordCount;

use crate::{Offset, Probe};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnreadRecords {
    pub commit: Offset,
    /// How many offsets after the commit are no longer in the log.
    pub expired_offsets: i64,
    pub expired_records: RecordCount,
    /// Some expired while a consumer ran, which may have read them without committing.
    pub expired_beside_consumer: bool,
    /// The last probe that began at the first unread offset that the log still had.
    pub probe: Option<Probe>,
}

impl UnreadRecords {
    pub(in crate::judge) fn new(commit: Offset) -> Self {
        Self {
            commit,
            expired_offsets: 0,
            expired_records: RecordCount::default(),
            expired_beside_consumer: false,
            probe: None,
        }
    }

    /// The first unread offset that the log still has.
    pub(in crate::judge) fn first_retained(&self) -> Offset {
        self.commit.saturating_add(self.expired_offsets)
    }

    pub(in crate::judge) fn observe_start(&mut self, start: Offset, has_consumer: bool) {
        if start > self.first_retained() {
            self.expired_records = self.expired_records + self.count_retained(self.first_retained()..start);
            self.expired_offsets = start - self.commit;
            self.expired_beside_consumer |= has_consumer;
        } else if start < self.first_retained() && self.expired_offsets > 0 {
            // Only a new or truncated log has a lower start, and the count was of the old log.
            *self = Self::new(self.commit);
            self.observe_start(start, has_consumer);
        }
    }

    pub(in crate::judge) fn observe_probe(&mut self, probe: Option<&Probe>) {
        self.probe = probe.filter(|probe| probe.from == self.first_retained()).copied().or(self.probe);
    }

    /// The last probe, if only unreadable offsets at its beginning have expired since.
    pub(in crate::judge) fn probe_after_expiry(&self) -> Option<Probe> {
        let from = self.first_retained();
        let probe = self.probe.filter(|probe| probe.from < from && from <= probe.first_offset.unwrap_or(probe.to))?;
        Some(Probe { from, ..probe })
    }

    pub(in crate::judge) fn count_retained(&self, offsets: Range<Offset>) -> RecordCount {
        let width = (offsets.end - offsets.start).max(0);
        let Some(probe) = self.probe else { return RecordCount { min: 0, max: width } };
        let overlap = |from: Offset| (offsets.end.min(probe.to) - offsets.start.max(from)).max(0);
        // The probe's records lie between its first record and its end.
        let first_record = probe.first_offset.unwrap_or(probe.to);
        let room_elsewhere = probe.to - first_record - overlap(first_record);
        RecordCount {
            min: (probe.readable - room_elsewhere).max(0),
            max: probe.readable.min(overlap(first_record)) + (width - overlap(probe.from)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probed(readable: i64, first_offset: Option<Offset>) -> UnreadRecords {
        let mut unread = UnreadRecords::new(10);
        unread.observe_probe(Some(&Probe { at: 0, from: 10, to: 20, readable, first_offset, first_timestamp: None }));
        unread
    }

    #[test]
    fn a_count_is_exact_only_where_the_probe_decides_it() {
        let count = |unread: UnreadRecords, offsets| unread.count_retained(offsets).to_string();
        assert_eq!(count(probed(10, Some(10)), 10..14), "4 records");
        assert_eq!(count(probed(6, Some(11)), 10..20), "6 records");
        assert_eq!(count(probed(6, Some(11)), 10..15), "up to 4 records");
        assert_eq!(count(probed(6, Some(11)), 10..25), "up to 11 records");
        assert_eq!(count(probed(0, None), 10..20), "0 records");
        assert_eq!(count(UnreadRecords::new(10), 10..20), "up to 10 records");
    }
}
