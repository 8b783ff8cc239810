//! Measures how fast offsets move, and estimates the time until a consumer catches up or loses data.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

use crate::Offset;

type OffsetSample = (Millis, Offset);

/// The rate of a rising offset over the last one to two windows. If the offset falls, the measurement restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RateMeter {
    /// The first samples of the previous window and of the current window.
    pub window_starts: Option<[OffsetSample; 2]>,
    pub last: OffsetSample,
}

impl RateMeter {
    pub(super) fn record(&mut self, at: Millis, offset: Offset, window: Millis) {
        let sample = (at, offset);
        self.window_starts = match self.window_starts {
            Some(_) if offset < self.last.1 => Some([sample, sample]),
            Some([_, newer]) if at - newer.0 >= window => Some([newer, sample]),
            None => Some([sample, sample]),
            unchanged => unchanged,
        };
        self.last = sample;
    }

    pub(super) fn per_second(&self) -> Option<f64> {
        per_second(self.window_starts?[0], self.last)
    }
}

fn per_second(from: OffsetSample, to: OffsetSample) -> Option<f64> {
    (to.0 > from.0).then(|| (to.1 - from.1) as f64 * 1_000.0 / (to.0 - from.0) as f64)
}

/// How fast retention moves a partition's start offset. The offset jumps, because Kafka deletes whole segments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RetentionRate {
    pub start: Option<Offset>,
    pub jumps: Vec<OffsetSample>,
}

impl RetentionRate {
    const MAX_JUMPS: usize = 8;

    pub(super) fn record(&mut self, at: Millis, start: Offset) {
        match self.start.replace(start) {
            Some(before) if start > before => self.jumps.push((at, start)),
            Some(before) if start < before => self.jumps.clear(),
            _ => {}
        }
        if self.jumps.len() > Self::MAX_JUMPS {
            self.jumps.remove(0);
        }
    }

    /// The time until the start offset passes a commit. `None` before the second jump, and after the jumps stop.
    pub(super) fn time_to_overtake(&self, now: Millis, committed: Offset, consume_rate: f64) -> Option<Millis> {
        let first = *self.jumps.first()?;
        // A start that lands exactly on the commit comes from the consumer's own purge.
        let last = *self.jumps.last().filter(|(_, start)| *start != committed)?;
        let rate = per_second(first, last).filter(|_| now - last.0 <= 2 * (last.0 - first.0))?;
        let due_for_deletion = rate * (now - last.0) as f64 / 1_000.0;
        time_to_close(((committed - last.1) as f64 - due_for_deletion).max(0.0), rate - consume_rate)
    }
}

pub fn time_to_catch_up(backlog: i64, produce_rate: Option<f64>, consume_rate: Option<f64>) -> Option<Millis> {
    time_to_close(backlog as f64, consume_rate? - produce_rate?).filter(|_| backlog > 0)
}

fn time_to_close(distance: f64, closing_per_second: f64) -> Option<Millis> {
    (closing_per_second > 0.0).then(|| (distance / closing_per_second * 1_000.0) as Millis)
}
