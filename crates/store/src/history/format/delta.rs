//! The difference between a row and the same series' row at the previous poll.

use serde::{Deserialize, Serialize, Serializer};

use super::row::{Column, FACTS, REASON, Row};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub texts: [Option<Splice>; 2],
    /// A postcard `(Column, i64)` for each cell that was set: its column, and its difference from its old value or
    /// from 0. Both numbers are relative to those of the previous cell, because neighbours change by similar amounts.
    #[serde(serialize_with = "serialize_bytes")]
    changed_cells: Box<[u8]>,
    pub cleared: Vec<Column>,
}

/// Gives the same bytes as serde's default, but in one copy instead of byte by byte.
fn serialize_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// A change to the middle of a text. A reason usually changes in only one number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    prefix_len: usize,
    suffix_len: usize,
    replacement: Box<[u8]>,
}

impl Splice {
    /// `None` if the texts are equal.
    fn diff(old: &[u8], new: &[u8]) -> Option<Self> {
        let prefix_len = old.iter().zip(new).take_while(|(left, right)| left == right).count();
        let old = &old[prefix_len..];
        let new = &new[prefix_len..];
        let suffix_len = old.iter().rev().zip(new.iter().rev()).take_while(|(left, right)| left == right).count();
        (old != new).then(|| Self { prefix_len, suffix_len, replacement: new[..new.len() - suffix_len].into() })
    }

    pub fn apply_to(&self, old: &[u8]) -> Vec<u8> {
        [&old[..self.prefix_len.min(old.len())], &self.replacement, &old[old.len().saturating_sub(self.suffix_len)..]]
            .concat()
    }
}

impl Delta {
    /// The delta from an empty row. This is also the smallest way to hold a row in memory.
    pub fn from_row(row: &Row) -> Self {
        Row::default().delta_to(row)
    }

    /// Applies the delta to an empty row.
    pub fn to_row(&self) -> Row {
        let text = |splice: &Option<Splice>| splice.as_ref().map(|splice| splice.apply_to(&[])).unwrap_or_default();
        Row { texts: self.texts.each_ref().map(text), cells: self.differences().collect() }
    }

    /// Each cell that was set, with its difference from its old value or from 0.
    pub fn differences(&self) -> impl Iterator<Item = (Column, i64)> {
        let mut deserializer = postcard::Deserializer::from_bytes(&self.changed_cells);
        let mut column: Column = 0;
        let mut difference: i64 = 0;
        std::iter::from_fn(move || {
            let (column_step, difference_step) = <(Column, i64)>::deserialize(&mut deserializer).ok()?;
            column = column.wrapping_add(column_step);
            difference = difference.wrapping_add(difference_step);
            Some((column, difference))
        })
    }
}

impl Row {
    pub fn delta_to(&self, next: &Row) -> Delta {
        let mut old_cells = self.cells.iter().peekable();
        let mut cleared = Vec::new();
        let mut changed_cells: Vec<u8> = Vec::with_capacity(1_000);
        let mut previous_column = 0;
        let mut previous_difference = 0;
        for &(column, value) in &next.cells {
            while let Some((removed, _)) = old_cells.next_if(|(old_column, _)| *old_column < column) {
                cleared.push(*removed);
            }
            let old_value = old_cells.next_if(|(old_column, _)| *old_column == column).map(|(_, value)| *value);
            if old_value != Some(value) {
                let difference = value.wrapping_sub(old_value.unwrap_or(0));
                let steps = (column - previous_column, difference.wrapping_sub(previous_difference));
                postcard::to_io(&steps, &mut changed_cells).expect("writing two integers to a Vec cannot fail");
                previous_column = column;
                previous_difference = difference;
            }
        }
        cleared.extend(old_cells.map(|(removed, _)| *removed));
        Delta {
            texts: [FACTS, REASON].map(|text| Splice::diff(&self.texts[text], &next.texts[text])),
            changed_cells: changed_cells.as_slice().into(),
            cleared,
        }
    }

    pub fn apply(&mut self, delta: &Delta) {
        for (text, splice) in self.texts.iter_mut().zip(&delta.texts) {
            if let Some(splice) = splice {
                *text = splice.apply_to(text);
            }
        }
        if !delta.cleared.is_empty() {
            self.cells.retain(|(column, _)| delta.cleared.binary_search(column).is_err());
        }
        for (column, difference) in delta.differences() {
            match self.position(column) {
                Ok(index) => self.cells[index].1 = self.cells[index].1.wrapping_add(difference),
                Err(index) => self.cells.insert(index, (column, difference)),
            }
        }
    }
}
