//! Compresses the columns of one field that change often.
//!
//! All arithmetic wraps, so every value decodes unchanged with any predictor.

use pco::data_types::Number;
use pco::{ChunkConfig, DeltaSpec, ModeSpec};
use serde::{Deserialize, Serialize};

use super::decoded::ColumnChanges;
use crate::error::{Error, Result};

/// What is subtracted from each value, in this order, to leave a small residual.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Predictor {
    /// The partition's end offset at that poll, or 0 where it is unknown.
    end: bool,
    /// The column's value at the previous poll.
    previous_poll: bool,
    /// The mean of the earlier columns at that poll. A topic's partitions are written and committed at similar rates.
    earlier_columns: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Dense {
    predictor: Predictor,
    /// For each column, the polls at which it turns from absent to present or back.
    flips: Vec<Vec<u32>>,
    /// Each column's first residual. It is stored apart because it can be a whole offset, which would widen the others.
    firsts: Vec<i64>,
    /// The size in bytes of the signed integers in `residuals`.
    width: u8,
    /// The other residuals, column after column, as a standalone pco file.
    residuals: Vec<u8>,
}

/// A value for each poll of each column.
type Matrix = Vec<Vec<i64>>;

impl Dense {
    /// `ends` has an entry for each column, or none.
    pub fn pack(columns: &[&ColumnChanges], ends: &[ColumnChanges], poll_count: usize) -> Result<Self> {
        let values: Matrix = columns.iter().map(|changes| fill_absent(changes, poll_count)).collect();
        let ends = end_matrix(ends, poll_count);
        let choices = (0..8).map(|bits| Predictor {
            previous_poll: bits & 1 != 0,
            earlier_columns: bits & 2 != 0,
            end: bits & 4 != 0,
        });
        let usable =
            choices.filter(|choice| !(choice.end && ends.is_empty() || choice.earlier_columns && columns.len() == 1));
        let (predictor, residuals) = usable
            .map(|predictor| (predictor, predictor.subtract(values.clone(), &ends)))
            .min_by_key(|(_, residuals)| estimate_size(residuals))
            .ok_or_else(|| Error::encoding("no predictor"))?;
        let rest: Vec<i64> = residuals.iter().flat_map(|column| column.iter().skip(1).copied()).collect();
        let (width, packed) = compress::<i16>(&rest)
            .or_else(|| compress::<i32>(&rest))
            .or_else(|| compress::<i64>(&rest))
            .ok_or_else(|| Error::encoding("pco refused the numbers"))?;
        Ok(Self {
            predictor,
            flips: columns.iter().map(|changes| presence_flips(changes)).collect(),
            firsts: residuals.iter().filter_map(|column| column.first().copied()).collect(),
            width,
            residuals: packed,
        })
    }

    pub fn columns(&self) -> usize {
        self.firsts.len()
    }

    pub fn unpack(&self, ends: &[ColumnChanges], poll_count: usize) -> Result<Vec<ColumnChanges>> {
        let column = |(values, flips): (Vec<i64>, &Vec<u32>)| {
            ColumnChanges::from_values((0..).zip(values).map(|(poll, value)| is_present(flips, poll).then_some(value)))
        };
        Ok(self.values(ends, poll_count)?.into_iter().zip(&self.flips).map(column).collect())
    }

    /// Each column's value at one poll. Only for columns that were packed with empty `ends`.
    pub fn unpack_at(&self, poll_count: usize, poll: u32) -> Result<Vec<Option<i64>>> {
        let value = |(values, flips): (Vec<i64>, &Vec<u32>)| {
            values.get(poll as usize).copied().filter(|_| is_present(flips, poll))
        };
        Ok(self.values(&[], poll_count)?.into_iter().zip(&self.flips).map(value).collect())
    }

    fn values(&self, ends: &[ColumnChanges], poll_count: usize) -> Result<Matrix> {
        let rest_of_column = poll_count.saturating_sub(1);
        let count = self.firsts.len() * rest_of_column;
        let rest = match self.width {
            2 => decompress::<i16>(&self.residuals, count),
            4 => decompress::<i32>(&self.residuals, count),
            _ => decompress::<i64>(&self.residuals, count),
        };
        let rest = rest.ok_or(Error::Damaged("a chunk's numbers are malformed"))?;
        let column =
            |(index, first): (usize, &i64)| [&[*first], &rest[index * rest_of_column..][..rest_of_column]].concat();
        Ok(self.predictor.add(self.firsts.iter().enumerate().map(column).collect(), &end_matrix(ends, poll_count)))
    }
}

fn is_present(flips: &[u32], poll: u32) -> bool {
    flips.partition_point(|flip| *flip <= poll) % 2 == 1
}

impl Predictor {
    fn subtract(self, mut matrix: Matrix, ends: &Matrix) -> Matrix {
        if self.end {
            matrix.iter_mut().zip(ends).for_each(|(column, ends)| combine(column, ends, i64::wrapping_sub));
        }
        for column in matrix.iter_mut().filter(|_| self.previous_poll) {
            (1..column.len()).rev().for_each(|poll| column[poll] = column[poll].wrapping_sub(column[poll - 1]));
        }
        if self.earlier_columns {
            shift_by_mean(&mut matrix, |value, mean| (value.wrapping_sub(mean), value));
        }
        matrix
    }

    fn add(self, mut matrix: Matrix, ends: &Matrix) -> Matrix {
        if self.earlier_columns {
            shift_by_mean(&mut matrix, |residual, mean| (residual.wrapping_add(mean), residual.wrapping_add(mean)));
        }
        for column in matrix.iter_mut().filter(|_| self.previous_poll) {
            (1..column.len()).for_each(|poll| column[poll] = column[poll].wrapping_add(column[poll - 1]));
        }
        if self.end {
            matrix.iter_mut().zip(ends).for_each(|(column, ends)| combine(column, ends, i64::wrapping_add));
        }
        matrix
    }
}

fn combine(column: &mut [i64], other: &[i64], operation: impl Fn(i64, i64) -> i64) {
    column.iter_mut().zip(other).for_each(|(value, other)| *value = operation(*value, *other));
}

/// `shift` takes an entry and the mean of the earlier columns. It returns the new entry and the original value.
fn shift_by_mean(matrix: &mut Matrix, shift: impl Fn(i64, i64) -> (i64, i64)) {
    let Some((first, rest)) = matrix.split_first_mut() else { return };
    let mut sums = first.clone();
    for (count, column) in (1..).zip(rest) {
        for (entry, sum) in column.iter_mut().zip(&mut sums) {
            let (shifted, value) = shift(*entry, *sum / count);
            *entry = shifted;
            *sum = sum.wrapping_add(value);
        }
    }
}

/// Replaces an absent value with its neighbour, which compresses best.
fn fill_absent(changes: &ColumnChanges, poll_count: usize) -> Vec<i64> {
    let mut last = changes.0.iter().find_map(|(_, value)| *value).unwrap_or(0);
    let carry = |value: Option<i64>| {
        last = value.unwrap_or(last);
        last
    };
    changes.values().take(poll_count).map(carry).collect()
}

fn end_matrix(ends: &[ColumnChanges], poll_count: usize) -> Matrix {
    ends.iter().map(|changes| changes.values().take(poll_count).map(|end| end.unwrap_or(0)).collect()).collect()
}

fn presence_flips(changes: &ColumnChanges) -> Vec<u32> {
    let mut present = false;
    changes
        .0
        .iter()
        .filter(|(_, value)| std::mem::replace(&mut present, value.is_some()) != present)
        .map(|(poll, _)| *poll)
        .collect()
}

/// Sums the logarithm of each residual's distance from the median. The compressed size grows in the same way.
fn estimate_size(residuals: &Matrix) -> u64 {
    let rest = || residuals.iter().flat_map(|column| column.iter().skip(1).copied());
    let mut sampled: Vec<_> = rest().step_by(37).collect();
    sampled.sort_unstable();
    let median = sampled.get(sampled.len() / 2).copied().unwrap_or(0);
    // The bits of a float approximate its logarithm.
    rest().map(|residual| u64::from((residual.abs_diff(median) as f32 + 1.0).to_bits())).sum()
}

/// `None` if a value does not fit `T`. A narrow type makes pco's own header small.
fn compress<T: Number + TryFrom<i64>>(values: &[i64]) -> Option<(u8, Vec<u8>)> {
    let narrow: Vec<T> = values.iter().map(|value| T::try_from(*value).ok()).collect::<Option<_>>()?;
    let config = ChunkConfig::default().with_mode_spec(ModeSpec::Classic).with_delta_spec(DeltaSpec::NoOp);
    Some((size_of::<T>() as u8, pco::standalone::simple_compress(&narrow, &config).ok()?))
}

fn decompress<T: Number + Into<i64>>(bytes: &[u8], count: usize) -> Option<Vec<i64>> {
    let mut narrow = vec![T::default(); count];
    let progress = pco::standalone::simple_decompress_into(bytes, &mut narrow).ok()?;
    (progress.n_processed == count).then(|| narrow.into_iter().map(Into::into).collect())
}
