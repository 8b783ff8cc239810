//! A batch of imported rows: as many as are processed at one time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tidemark_types::{HOUR, Millis, Name};

use crate::history::MAX_POLLS_PER_SEGMENT;

/// Bounds the memory that an import uses.
const MAX_ROWS: usize = 1_000_000;

/// A row of KafkaOffsetMonitor's database, without its group and its time.
#[derive(Clone, Debug)]
pub struct ImportedRow {
    pub topic: Name,
    pub partition: i32,
    /// `committed` and `end` are negative if they were unknown.
    pub committed: i64,
    pub end: i64,
    pub owner: Option<Name>,
}

/// One group's rows that have the same timestamp.
pub(super) struct GroupPoll {
    pub at: Millis,
    /// The time of the group's previous poll, unless there was a gap between the two.
    pub previous_at: Option<Millis>,
    pub rows: Vec<ImportedRow>,
}

/// All rows of a period that lies within one clock hour.
#[derive(Default)]
pub struct ImportBatch {
    pub(super) groups: BTreeMap<Name, Vec<GroupPoll>>,
    period: Option<RangeInclusive<Millis>>,
    row_count: usize,
    max_polls_per_group: usize,
}

impl ImportBatch {
    /// Whether a row with this time belongs in the batch. Rows arrive in time order. Rows with the same time always
    /// stay in one batch.
    pub fn has_room_at(&self, at: Millis) -> bool {
        let is_full = self.row_count >= MAX_ROWS || self.max_polls_per_group >= MAX_POLLS_PER_SEGMENT;
        self.period.as_ref().is_none_or(|period| at == *period.end() || (at / HOUR == period.end() / HOUR && !is_full))
    }

    pub fn add(&mut self, group: Name, at: Millis, row: ImportedRow) {
        let polls = self.groups.entry(group).or_default();
        match polls.last_mut().filter(|poll| poll.at == at) {
            Some(poll) => poll.rows.push(row),
            None => {
                let mut rows = Vec::with_capacity(polls.last().map_or(1, |poll| poll.rows.len()));
                rows.push(row);
                polls.push(GroupPoll { at, previous_at: None, rows });
            }
        }
        self.row_count += 1;
        self.max_polls_per_group = self.max_polls_per_group.max(polls.len());
        self.period = Some(self.period.as_ref().map_or(at, |period| *period.start())..=at);
    }

    /// Returns `None` while the batch is empty.
    pub fn period(&self) -> Option<RangeInclusive<Millis>> {
        self.period.clone()
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }
}
