//! One series over the polls of one segment, decoded from a chunk or from a head.

use std::collections::BTreeMap;

use super::delta::Delta;
use super::row::{Column, Field, Row, SeriesKey, column};

/// The polls at which a column changed, in order, each with the new value. Before the first change it has no value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnChanges(pub Vec<(u32, Option<i64>)>);

impl ColumnChanges {
    pub fn from_values(values: impl Iterator<Item = Option<i64>>) -> Self {
        let mut changes = Self::default();
        for (poll, value) in (0..).zip(values) {
            if value != changes.last_value() {
                changes.0.push((poll, value));
            }
        }
        changes
    }

    fn last_value(&self) -> Option<i64> {
        self.0.last().and_then(|(_, value)| *value)
    }

    pub fn value_at(&self, poll: u32) -> Option<i64> {
        *latest_change(&self.0, poll)?
    }

    /// The value at each poll. The iterator never ends.
    pub fn values(&self) -> impl Iterator<Item = Option<i64>> {
        let mut remaining = self.0.iter().peekable();
        let mut value = None;
        (0..).map(move |poll| {
            if let Some((_, next)) = remaining.next_if(|(from, _)| *from <= poll) {
                value = *next;
            }
            value
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecodedSeries {
    /// For each text of a row, the polls at which it changed, each with the new text.
    pub texts: [Vec<(u32, Vec<u8>)>; 2],
    pub columns: BTreeMap<Column, ColumnChanges>,
}

/// Some of the series of one segment.
pub type SeriesMap = BTreeMap<SeriesKey, DecodedSeries>;

impl DecodedSeries {
    pub fn push(&mut self, poll: u32, delta: Delta) {
        for column in &delta.cleared {
            self.columns.entry(*column).or_default().0.push((poll, None));
        }
        for (column, difference) in delta.differences() {
            let changes = self.columns.entry(column).or_default();
            changes.0.push((poll, Some(changes.last_value().unwrap_or(0).wrapping_add(difference))));
        }
        for (changes, splice) in self.texts.iter_mut().zip(delta.texts) {
            let text = splice.map(|splice| splice.apply_to(changes.last().map_or(&[], |(_, last)| last)));
            changes.extend(text.map(|text| (poll, text)));
        }
    }

    /// A figure at each poll. It is `None` where it was unknown or not yet stored. The iterator never ends.
    pub fn values(&self, field: Field, slot: usize) -> impl Iterator<Item = Option<i64>> {
        static NO_CHANGES: ColumnChanges = ColumnChanges(Vec::new());
        self.columns.get(&column(field, slot)).unwrap_or(&NO_CHANGES).values()
    }

    pub fn row_at(&self, poll: u32) -> Row {
        let cells = self.columns.iter().filter_map(|(column, changes)| Some((*column, changes.value_at(poll)?)));
        Row {
            texts: self.texts.each_ref().map(|changes| latest_change(changes, poll).cloned().unwrap_or_default()),
            cells: cells.collect(),
        }
    }

    pub fn has_column(&self, field: Field, slot: usize) -> bool {
        self.columns.contains_key(&column(field, slot))
    }
}

/// The value of the last change at or before `poll`.
pub fn latest_change<T>(changes: &[(u32, T)], poll: u32) -> Option<&T> {
    Some(&changes[changes.partition_point(|(from, _)| *from <= poll).checked_sub(1)?].1)
}
