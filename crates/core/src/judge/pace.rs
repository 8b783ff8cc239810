//! How fast offsets move, and where that leads.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

use crate::Offset;

type Reading = (Millis, Offset);

/// The rate of a rising offset over the last one to two windows. A step back starts it afresh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    anchors: Option<[Reading; 2]>,
    last: Reading,
}

impl Meter {
    pub fn record(&mut self, at: Millis, offset: Offset, window: Millis) {
        let now = (at, offset);
        self.anchors = match self.anchors {
            Some(_) if offset < self.last.1 => Some([now, now]),
            Some([_, newer]) if at - newer.0 >= window => Some([newer, now]),
            None => Some([now, now]),
            unchanged => unchanged,
        };
        self.last = now;
    }

    pub fn per_second(&self) -> Option<f64> {
        per_second(self.anchors?[0], self.last)
    }
}

fn per_second(from: Reading, to: Reading) -> Option<f64> {
    (to.0 > from.0).then(|| (to.1 - from.1) as f64 * 1_000.0 / (to.0 - from.0) as f64)
}

/// The advance of a partition's start, which comes in jumps as whole segments are deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Erosion {
    start: Option<Offset>,
    jumps: Vec<Reading>,
}

impl Erosion {
    const KEPT_JUMPS: usize = 8;

    pub fn record(&mut self, at: Millis, start: Offset) {
        match self.start.replace(start) {
            Some(before) if start > before => self.jumps.push((at, start)),
            Some(before) if start < before => self.jumps.clear(),
            _ => {}
        }
        if self.jumps.len() > Self::KEPT_JUMPS {
            self.jumps.remove(0);
        }
    }

    /// Time until the start passes a commit. `None` unless two jumps were seen, and they have not ceased.
    pub fn overtakes_in(&self, now: Millis, committed: Offset, consume_rate: f64) -> Option<Millis> {
        let (first, last) = (*self.jumps.first()?, *self.jumps.last()?);
        let rate = per_second(first, last).filter(|_| now - last.0 <= 2 * (last.0 - first.0))?;
        let due = rate * (now - last.0) as f64 / 1_000.0;
        time_to_close(((committed - last.1) as f64 - due).max(0.0), rate - consume_rate)
    }
}

pub fn catch_up_in(backlog: i64, produce_rate: Option<f64>, consume_rate: Option<f64>) -> Option<Millis> {
    time_to_close(backlog as f64, consume_rate? - produce_rate?).filter(|_| backlog > 0)
}

fn time_to_close(distance: f64, closing_per_second: f64) -> Option<Millis> {
    (closing_per_second > 0.0).then(|| (distance / closing_per_second * 1_000.0) as Millis)
}
