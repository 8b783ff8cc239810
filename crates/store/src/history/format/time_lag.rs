//! A time lag's two forms. While a commit stands, it is stored as when the oldest record arrived, which does not change
//! and so costs nothing; otherwise as whole seconds.

use tidemark_types::{Millis, SECOND};

use super::fields::{cursors, group};
use super::frame::Poll;
use super::row::{Field, Row};
use super::track::Track;

#[derive(Clone, Copy)]
pub struct TimeLag {
    seconds: Field,
    arrived_at: Field,
}

pub const OF_GROUP: TimeLag = TimeLag { seconds: group::TIME_LAG_S, arrived_at: group::ARRIVED_AT };
pub const OF_CURSOR: TimeLag = TimeLag { seconds: cursors::TIME_LAG_S, arrived_at: cursors::ARRIVED_AT };

impl TimeLag {
    pub fn cell(self, wait: Option<Millis>, stands: bool, now: Millis) -> (Field, Option<i64>) {
        if stands {
            (self.arrived_at, wait.map(|wait| now.wrapping_sub(wait)))
        } else {
            (self.seconds, wait.map(whole_seconds))
        }
    }

    pub fn in_row(self, row: &Row, slot: usize, now: Millis) -> Option<Millis> {
        either(row.get(self.seconds, slot), row.get(self.arrived_at, slot), now)
    }

    pub fn in_track(self, track: &Track, slot: usize, polls: &[Poll]) -> impl Iterator<Item = Option<Millis>> {
        let forms = track.values(self.seconds, slot).zip(track.values(self.arrived_at, slot));
        forms.zip(polls).map(|((seconds, arrived_at), poll)| either(seconds, arrived_at, poll.at))
    }
}

fn either(seconds: Option<i64>, arrived_at: Option<Millis>, now: Millis) -> Option<Millis> {
    millis(seconds.or_else(|| Some(whole_seconds(now.wrapping_sub(arrived_at?)))))
}

pub fn whole_seconds(span: Millis) -> i64 {
    span / SECOND
}

pub fn millis(seconds: Option<i64>) -> Option<Millis> {
    seconds.map(|seconds| seconds.saturating_mul(SECOND))
}
