//! Collects the cells of a row.

use super::row::{Column, Field, Row, column};

/// Cells arrive partition by partition, but a row orders them by field. A list for each field avoids a sort.
///
/// Use one builder for all the rows of a poll, so that the lists are allocated once.
#[derive(Default)]
pub struct RowBuilder {
    cells_by_field: Vec<Vec<(Column, i64)>>,
}

impl RowBuilder {
    /// Adds figures of the partition in `slot`. A figure that is `None` gets no cell.
    pub fn put<const N: usize>(&mut self, slot: usize, figures: [(Field, Option<i64>); N]) {
        for (field, value) in figures {
            let Some(value) = value else { continue };
            let index = field as usize;
            if index >= self.cells_by_field.len() {
                self.cells_by_field.resize_with(index + 1, Vec::new);
            }
            self.cells_by_field[index].push((column(field, slot), value));
        }
    }

    /// Returns the row, and leaves the builder empty.
    pub fn take_row(&mut self, texts: [Vec<u8>; 2]) -> Row {
        let mut cells: Vec<(Column, i64)> = Vec::with_capacity(self.cells_by_field.iter().map(Vec::len).sum());
        for field_cells in self.cells_by_field.iter_mut().filter(|field_cells| !field_cells.is_empty()) {
            cells.append(field_cells);
        }
        // Partitions normally arrive in order and once each. Deltas rely on that, so repair any other input.
        if !cells.is_sorted_by(|left, right| left.0 < right.0) {
            cells.sort_by_key(|(column, _)| *column);
            cells.dedup_by_key(|(column, _)| *column);
        }
        Row { texts, cells }
    }
}
