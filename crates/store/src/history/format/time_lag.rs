//! The two stored forms of a time lag.
//!
//! While a commit does not move, its time lag is stored as the arrival time of the oldest unread record. That value
//! does not change from poll to poll, so it takes no space. Otherwise the time lag is stored in whole seconds.

use tidemark_types::Millis;

use super::cell::{from_seconds, to_seconds};
use super::decoded::DecodedSeries;
use super::frame::Poll;
use super::row::{Field, Row};

/// The fields that hold the two forms. At most one of them has a cell.
#[derive(Clone, Copy)]
pub struct TimeLagFields {
    pub seconds: Field,
    pub arrived_at: Field,
}

impl TimeLagFields {
    pub fn to_cell(self, time_lag: Option<Millis>, is_commit_idle: bool, now: Millis) -> (Field, Option<i64>) {
        if is_commit_idle {
            (self.arrived_at, time_lag.map(|time_lag| now.wrapping_sub(time_lag)))
        } else {
            (self.seconds, time_lag.map(to_seconds))
        }
    }

    pub fn read_row(self, row: &Row, slot: usize, now: Millis) -> Option<Millis> {
        decode(row.get(self.seconds, slot), row.get(self.arrived_at, slot), now)
    }

    /// The time lag at each poll.
    pub fn read_series(
        self,
        series: &DecodedSeries,
        slot: usize,
        polls: &[Poll],
    ) -> impl Iterator<Item = Option<Millis>> {
        let forms = series.values(self.seconds, slot).zip(series.values(self.arrived_at, slot));
        forms.zip(polls).map(|((seconds, arrived_at), poll)| decode(seconds, arrived_at, poll.at))
    }
}

fn decode(seconds: Option<i64>, arrived_at: Option<Millis>, now: Millis) -> Option<Millis> {
    from_seconds(seconds.or_else(|| Some(to_seconds(now.wrapping_sub(arrived_at?)))))
}
