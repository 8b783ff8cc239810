//! Predicts a partition's time lag from the offsets in its segment. A chunk stores the error, which is nearly always 0.
//!
//! The prediction is part of the format and must never change. So it shares no code with the judge, whose rule may.

use tidemark_types::SECOND;

use super::decoded::{ColumnChanges, DecodedSeries};
use super::frame::Poll;
use super::row::{BLOCK_SIZE, column};
use super::series::{group_partitions, logs};

#[derive(Clone, Copy)]
pub struct TimeLagPredictor<'a> {
    pub logs: &'a DecodedSeries,
    pub polls: &'a [Poll],
}

impl TimeLagPredictor<'_> {
    pub fn subtract_from(self, series: &mut DecodedSeries) {
        self.shift_time_lags(series, i64::wrapping_sub);
    }

    pub fn add_to(self, series: &mut DecodedSeries) {
        self.shift_time_lags(series, i64::wrapping_add);
    }

    fn shift_time_lags(self, series: &mut DecodedSeries, shift: fn(i64, i64) -> i64) {
        for slot in 0..BLOCK_SIZE {
            // An end offset that does not move predicts nothing.
            let end_moves = self.logs.columns.get(&column(logs::END, slot)).is_some_and(|changes| changes.0.len() > 1);
            if end_moves && series.has_column(group_partitions::TIME_LAG_S, slot) {
                let pairs = series.values(group_partitions::TIME_LAG_S, slot).zip(self.predict_all(series, slot));
                let shifted =
                    ColumnChanges::from_values(pairs.map(|(value, predicted)| Some(shift(value?, predicted))));
                series.columns.insert(column(group_partitions::TIME_LAG_S, slot), shifted);
            }
        }
    }

    fn predict_all(self, series: &DecodedSeries, slot: usize) -> Vec<i64> {
        // The running maximum is sorted, so `predict` can use a binary search.
        let ends = self.logs.values(logs::END, slot).take(self.polls.len()).scan(0, |highest, end| {
            *highest = end.unwrap_or(0).max(*highest);
            Some(*highest)
        });
        let ends: Vec<i64> = ends.collect();
        let commits = series.values(group_partitions::COMMITTED, slot).take(ends.len()).enumerate();
        commits
            .map(|(poll, commit)| commit.and_then(|commit| self.predict(&ends[..=poll], commit)).unwrap_or(0))
            .collect()
    }

    /// Whole seconds since the end offset passed the commit, if the records between two polls arrived evenly.
    fn predict(self, ends: &[i64], commit: i64) -> Option<i64> {
        let after = ends.partition_point(|end| *end <= commit);
        let before = after.checked_sub(1)?;
        let time_of = |poll: usize| i128::from(self.polls[poll].at);
        let consumed = i128::from(commit - ends[before]);
        let produced = i128::from(ends.get(after)? - ends[before]);
        let arrival =
            time_of(before) + (time_of(after) - time_of(before)).checked_mul(2 * consumed + 1)? / (2 * produced);
        ((time_of(ends.len() - 1) - arrival) / i128::from(SECOND)).try_into().ok()
    }
}
