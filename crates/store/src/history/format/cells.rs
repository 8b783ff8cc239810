//! A row being made. Cells come by partition and are kept by field, so a grid spares sorting them.

use super::row::{BLOCK, Field, Row, column};

const MOST_FIELDS: usize = 18;

pub struct Cells {
    /// For each field, a bit for each slot.
    present: [u32; MOST_FIELDS],
    values: [[i64; BLOCK]; MOST_FIELDS],
}

impl Cells {
    pub fn new() -> Self {
        Self { present: [0; MOST_FIELDS], values: [[0; BLOCK]; MOST_FIELDS] }
    }

    pub fn put<const N: usize>(&mut self, slot: usize, figures: [(Field, Option<i64>); N]) {
        for (field, value) in figures {
            if let Some(value) = value {
                self.present[usize::from(field)] |= 1 << slot;
                self.values[usize::from(field)][slot] = value;
            }
        }
    }

    pub fn row(&self, texts: [Vec<u8>; 2]) -> Row {
        let mut cells = Vec::with_capacity(self.present.iter().map(|slots| slots.count_ones() as usize).sum());
        for ((field, values), mut slots) in (0..).zip(&self.values).zip(self.present) {
            while slots != 0 {
                let slot = slots.trailing_zeros() as usize;
                cells.push((column(field, slot), values[slot]));
                slots &= slots - 1;
            }
        }
        Row { texts, cells }
    }
}
