//! Stores a partition's time lag as its distance from what the segment's own offsets imply, which is nearly always 0.
//!
//! The guess is part of the format, and so is kept apart from the judge's rule, which is free to improve.

use tidemark_types::SECOND;

use super::fields::{cursors, logs};
use super::frame::Poll;
use super::row::{BLOCK, column};
use super::track::{Steps, Track};

/// What a track of cursors is stored against.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub logs: &'a Track,
    pub polls: &'a [Poll],
}

impl Base<'_> {
    pub fn subtract_waits(self, track: &mut Track) {
        self.shift_waits(track, i64::wrapping_sub);
    }

    pub fn add_waits(self, track: &mut Track) {
        self.shift_waits(track, i64::wrapping_add);
    }

    fn shift_waits(self, track: &mut Track, shift: fn(i64, i64) -> i64) {
        for slot in 0..BLOCK {
            // Against an end that stands still, there is nothing to guess.
            let end_moves = self.logs.columns.get(&column(logs::END, slot)).is_some_and(|steps| steps.0.len() > 1);
            if end_moves && track.has(cursors::TIME_LAG_S, slot) {
                let waits = track.values(cursors::TIME_LAG_S, slot).zip(self.guesses(track, slot));
                let shifted = Steps::from_values(waits.map(|(wait, guess)| Some(shift(wait?, guess))));
                track.columns.insert(column(cursors::TIME_LAG_S, slot), shifted);
            }
        }
    }

    fn guesses(self, track: &Track, slot: usize) -> Vec<i64> {
        // Made to rise, so that they can be searched.
        let ends = self.logs.values(logs::END, slot).take(self.polls.len()).scan(0, |highest, end| {
            *highest = end.unwrap_or(0).max(*highest);
            Some(*highest)
        });
        let ends: Vec<i64> = ends.collect();
        let commits = track.values(cursors::COMMITTED, slot).take(ends.len()).enumerate();
        commits.map(|(now, commit)| commit.and_then(|commit| self.guess(&ends[..=now], commit)).unwrap_or(0)).collect()
    }

    /// Whole seconds since the end passed the commit, if the records between two polls came evenly.
    fn guess(self, ends: &[i64], commit: i64) -> Option<i64> {
        let high = ends.partition_point(|end| *end <= commit);
        let low = high.checked_sub(1)?;
        let at = |poll: usize| i128::from(self.polls[poll].at);
        let (passed, arrived) = (i128::from(commit - ends[low]), i128::from(ends.get(high)? - ends[low]));
        let arrival = at(low) + (at(high) - at(low)).checked_mul(2 * passed + 1)? / (2 * arrived);
        ((at(ends.len() - 1) - arrival) / i128::from(SECOND)).try_into().ok()
    }
}
