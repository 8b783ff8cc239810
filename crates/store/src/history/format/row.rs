//! A series at one poll.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tidemark_types::Name;

/// Partitions are stored in blocks of this many, so that no chunk grows with its topic.
pub const BLOCK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Cluster = 0,
    /// A block of a topic's partitions.
    Logs = 1,
    /// A group's roster, totals and verdict.
    Group = 2,
    /// Where a group stands in a block of a topic's partitions.
    Cursors = 3,
    /// A group's totals in one topic. It has rollups only.
    TopicTotals = 4,
    /// The sum of a topic's ends. It has rollups only.
    TopicEnd = 5,
}

/// The parts that a kind lacks are empty, or 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SeriesKey {
    pub kind: Kind,
    pub group: Name,
    pub topic: Name,
    pub block: u32,
}

impl SeriesKey {
    pub fn new(kind: Kind, group: Option<&Name>, topic: Option<&Name>, block: u32) -> Self {
        Self { kind, group: group.cloned().unwrap_or_default(), topic: topic.cloned().unwrap_or_default(), block }
    }

    /// A group's own series.
    pub fn of_group(group: &Name) -> Self {
        Self::new(Kind::Group, Some(group), None, 0)
    }

    /// Every group's own series. The upper bound is no series, since a topic has a name.
    pub fn all_groups() -> RangeInclusive<Self> {
        Self::new(Kind::Group, None, None, 0)..=Self::new(Kind::Cursors, None, None, 0)
    }

    /// Every block of this series' group and topic.
    pub fn all_blocks(&self) -> RangeInclusive<Self> {
        Self { block: 0, ..self.clone() }..=Self { block: u32::MAX, ..self.clone() }
    }

    /// The series whose ends this one's commits are stored against.
    pub fn logs(&self) -> Self {
        Self::new(Kind::Logs, None, Some(&self.topic), self.block)
    }
}

/// One figure of one partition of a block: `field * BLOCK + slot`.
pub type Column = u16;
pub type Field = u16;

pub fn column(field: Field, slot: usize) -> Column {
    field * BLOCK as u16 + slot as u16
}

pub fn field_of(column: Column) -> Field {
    column / BLOCK as u16
}

pub fn slot_of(column: Column) -> usize {
    usize::from(column) % BLOCK
}

pub const FACTS: usize = 0;
pub const REASON: usize = 1;

/// An empty row is a series that does not exist at that poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// `FACTS` and `REASON`: bytes that seldom change.
    pub texts: [Vec<u8>; 2],
    /// In order of column. An unknown figure has no cell.
    pub cells: Vec<(Column, i64)>,
}

impl Row {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.texts.iter().all(Vec::is_empty)
    }

    pub(super) fn position(&self, column: Column) -> Result<usize, usize> {
        self.cells.binary_search_by_key(&column, |(column, _)| *column)
    }

    pub fn get(&self, field: Field, slot: usize) -> Option<i64> {
        self.position(column(field, slot)).ok().map(|index| self.cells[index].1)
    }
}
