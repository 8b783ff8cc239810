//! Learns how long records usually wait while a partition has no owner, as with a checkpointing or batch job.
//!
//! Each wait is weighted by the time that it took. So the many quick commits of an hourly job do not hide its idle
//! hour, and one outage among days of quick checkpoints does not become the usual wait.

use tidemark_types::{DAY, Millis};

const HALF_LIFE: Millis = 7 * DAY;
/// A wait must happen twice to be usual, because one may be an incident. The value is below 2 because counts decay.
const MIN_RECURRENCES: f64 = 1.2;

/// Waits within a factor of two of each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitBucket {
    pub longest: Millis,
    /// The milliseconds spent in such waits, with decay.
    pub time: f64,
    /// The number of such waits, with decay.
    pub count: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UsualWait {
    /// Longest first.
    pub buckets: Vec<WaitBucket>,
}

impl UsualWait {
    /// Records that during the last `elapsed`, records waited for `wait` with no owner. `wait` is 0 if they had one.
    pub(super) fn record(&mut self, wait: Millis, elapsed: Millis) {
        let decay = 0.5_f64.powf(elapsed as f64 / HALF_LIFE as f64);
        for bucket in &mut self.buckets {
            bucket.time *= decay;
            bucket.count *= decay;
        }
        let search = self.buckets.binary_search_by_key(&wait.leading_zeros(), |bucket| bucket.longest.leading_zeros());
        let index = search.unwrap_or_else(|index| {
            self.buckets.insert(index, WaitBucket { longest: wait, time: 0.0, count: 0.0 });
            index
        });
        let bucket = &mut self.buckets[index];
        *bucket = WaitBucket {
            longest: bucket.longest.max(wait),
            time: bucket.time + elapsed as f64,
            count: bucket.count + 1.0,
        };
    }

    /// The time-weighted median: the group spends half of its time in waits of this length or longer.
    pub(super) fn estimate(&self) -> Millis {
        let total: f64 = self.buckets.iter().map(|bucket| bucket.time).sum();
        let mut time = 0.0;
        let mut count = 0.0;
        let usual = self.buckets.iter().find(|bucket| {
            time += bucket.time;
            count += bucket.count;
            time >= total / 2.0 && count >= MIN_RECURRENCES
        });
        usual.map_or(0, |bucket| bucket.longest)
    }
}
