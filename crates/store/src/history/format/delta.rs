//! How a row differs from the one before.

use serde::{Deserialize, Serialize};
use tidemark_core::Packed;

use super::row::{Column, FACTS, REASON, Row};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub texts: [Option<Splice>; 2],
    /// For each cell that was set: its column, and its difference from its old value or 0. Each is stored less that of
    /// the cell before, since neighbours change alike.
    set: Packed<(Column, i64)>,
    pub cleared: Vec<Column>,
}

/// A text's change: a reason mostly changes in one number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    kept_at_start: usize,
    kept_at_end: usize,
    between: Box<[u8]>,
}

impl Splice {
    fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        let kept_at_start = old.iter().zip(new).take_while(|(one, other)| one == other).count();
        let (old, new) = (&old[kept_at_start..], &new[kept_at_start..]);
        let kept_at_end = old.iter().rev().zip(new.iter().rev()).take_while(|(one, other)| one == other).count();
        (old != new).then(|| Self { kept_at_start, kept_at_end, between: new[..new.len() - kept_at_end].into() })
    }

    pub fn applied_to(&self, old: &[u8]) -> Vec<u8> {
        [&old[..self.kept_at_start.min(old.len())], &self.between, &old[old.len().saturating_sub(self.kept_at_end)..]]
            .concat()
    }
}

impl Delta {
    /// From nothing, which is also the smallest way to keep a row.
    pub fn to(row: &Row) -> Self {
        Row::default().delta_to(row)
    }

    /// What it makes of nothing.
    pub fn row(&self) -> Row {
        let text = |splice: &Option<Splice>| splice.as_ref().map(|splice| splice.applied_to(&[])).unwrap_or_default();
        Row { texts: self.texts.each_ref().map(text), cells: self.differences().collect() }
    }

    pub fn differences(&self) -> impl Iterator<Item = (Column, i64)> {
        self.set.iter().scan((0, 0), |last: &mut (Column, i64), (gap, change)| {
            *last = (last.0.wrapping_add(gap), last.1.wrapping_add(change));
            Some(*last)
        })
    }
}

impl Row {
    pub fn delta_to(&self, next: &Row) -> Delta {
        let (mut before, mut cleared, mut last) = (self.cells.iter().peekable(), Vec::new(), (0, 0_i64));
        let set = next.cells.iter().filter_map(|&(column, value)| {
            while let Some((gone, _)) = before.next_if(|(earlier, _)| *earlier < column) {
                cleared.push(*gone);
            }
            let old = before.next_if(|(same, _)| *same == column).map(|(_, old)| *old);
            let difference = (old != Some(value)).then(|| value.wrapping_sub(old.unwrap_or(0)))?;
            let (last_column, last_difference) = std::mem::replace(&mut last, (column, difference));
            Some((column - last_column, difference.wrapping_sub(last_difference)))
        });
        let set = set.collect();
        cleared.extend(before.map(|(gone, _)| *gone));
        Delta { texts: [FACTS, REASON].map(|text| Splice::between(&self.texts[text], &next.texts[text])), set, cleared }
    }

    pub fn apply(&mut self, delta: &Delta) {
        for (text, splice) in self.texts.iter_mut().zip(&delta.texts) {
            if let Some(splice) = splice {
                *text = splice.applied_to(text);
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
