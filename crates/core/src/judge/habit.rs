//! How long records usually wait for a group that has no owner meanwhile: a checkpointing or batch job.
//!
//! Waits are weighed by the time they took. An hourly job's many quick commits do not hide its hour of rest, and
//! an outage among days of quick checkpoints does not become the norm.

use serde::{Deserialize, Serialize};
use tidemark_types::{DAY, Millis};

const HALF_LIFE: Millis = 7 * DAY;
/// Once is an incident. This is just under two, since counts fade.
const MIN_RECURRENCES: f64 = 1.2;

/// Waits within a factor of two of each other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Band {
    longest: Millis,
    time: f64,
    count: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habit {
    /// Longest first.
    bands: Vec<Band>,
}

impl Habit {
    /// Notes that over the last `elapsed`, records waited `wait` with no owner; 0 if they had one.
    pub fn record(&mut self, wait: Millis, elapsed: Millis) {
        let fade = 0.5_f64.powf(elapsed as f64 / HALF_LIFE as f64);
        for band in &mut self.bands {
            band.time *= fade;
            band.count *= fade;
        }
        let search = self.bands.binary_search_by_key(&wait.leading_zeros(), |band| band.longest.leading_zeros());
        let index = search.unwrap_or_else(|index| {
            self.bands.insert(index, Band { longest: wait, time: 0.0, count: 0.0 });
            index
        });
        let band = &mut self.bands[index];
        *band = Band { longest: band.longest.max(wait), time: band.time + elapsed as f64, count: band.count + 1.0 };
    }

    /// The wait in which, or in longer ones, the group spends half its time.
    pub fn usual_wait(&self) -> Millis {
        let total: f64 = self.bands.iter().map(|band| band.time).sum();
        let (mut time, mut count) = (0.0, 0.0);
        let usual = self.bands.iter().find(|band| {
            (time, count) = (time + band.time, count + band.count);
            time >= total / 2.0 && count >= MIN_RECURRENCES
        });
        usual.map_or(0, |band| band.longest)
    }
}
