//! A series over the polls of one segment.

use std::collections::BTreeMap;

use super::delta::Delta;
use super::row::{Column, Field, Row, column};

/// The polls at which a value changed, in order, each with the new value. Before the first there is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steps(pub Vec<(u32, Option<i64>)>);

impl Steps {
    pub fn from_values(values: impl Iterator<Item = Option<i64>>) -> Self {
        let mut steps = Self::default();
        for (poll, value) in (0..).zip(values) {
            if value != steps.last() {
                steps.0.push((poll, value));
            }
        }
        steps
    }

    fn last(&self) -> Option<i64> {
        self.0.last().and_then(|(_, value)| *value)
    }

    pub fn at(&self, poll: u32) -> Option<i64> {
        *last_by(&self.0, poll)?
    }

    /// The value at each poll, without end.
    pub fn values(&self) -> impl Iterator<Item = Option<i64>> {
        let (mut ahead, mut value) = (self.0.iter().peekable(), None);
        (0..).map(move |poll| {
            if let Some((_, next)) = ahead.next_if(|(from, _)| *from <= poll) {
                value = *next;
            }
            value
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Track {
    /// For each text, the polls at which it changed.
    pub texts: [Vec<(u32, Vec<u8>)>; 2],
    pub columns: BTreeMap<Column, Steps>,
}

impl Track {
    pub fn push(&mut self, poll: u32, delta: Delta) {
        for column in &delta.cleared {
            self.columns.entry(*column).or_default().0.push((poll, None));
        }
        for (column, difference) in delta.differences() {
            let steps = self.columns.entry(column).or_default();
            steps.0.push((poll, Some(steps.last().unwrap_or(0).wrapping_add(difference))));
        }
        for (changes, splice) in self.texts.iter_mut().zip(delta.texts) {
            let text = splice.map(|splice| splice.applied_to(changes.last().map_or(&[], |(_, last)| last)));
            changes.extend(text.map(|text| (poll, text)));
        }
    }

    /// A figure at each poll, without end.
    pub fn values(&self, field: Field, slot: usize) -> impl Iterator<Item = Option<i64>> {
        static NONE: Steps = Steps(Vec::new());
        self.columns.get(&column(field, slot)).unwrap_or(&NONE).values()
    }

    pub fn row_at(&self, poll: u32) -> Row {
        Row {
            texts: self.texts.each_ref().map(|changes| last_by(changes, poll).cloned().unwrap_or_default()),
            cells: self.columns.iter().filter_map(|(column, steps)| Some((*column, steps.at(poll)?))).collect(),
        }
    }

    pub fn has(&self, field: Field, slot: usize) -> bool {
        self.columns.contains_key(&column(field, slot))
    }
}

pub fn last_by<T>(changes: &[(u32, T)], poll: u32) -> Option<&T> {
    Some(&changes[changes.partition_point(|(from, _)| *from <= poll).checked_sub(1)?].1)
}
