//! Records when a partition's end offset passed each offset, to find when a record arrived.
//!
//! Invariant: the samples rise in time and never fall in offset, and there are at most `MAX_SAMPLES`. A full timeline
//! drops the sample whose loss changes an arrival time least, relative to its age. So the samples of a burst stay
//! longer than those of a steady flow.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

use crate::Offset;

const MAX_SAMPLES: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EndSample {
    pub at: Millis,
    pub end: Offset,
    /// Whether polling had no gap since the previous sample.
    pub watched: bool,
}

/// A record arrived after `after` and no later than `by`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// `None` for a record older than the timeline.
    pub after: Option<Millis>,
    pub by: Millis,
    /// The interpolated arrival time. `None` if the record arrived during a gap in polling.
    pub likely: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub samples: Vec<EndSample>,
}

impl Timeline {
    pub(super) fn record(&mut self, at: Millis, end: Offset, max_poll_gap: Millis) {
        // After a truncation the offsets above `end` will be written again.
        let valid_count = self.samples.partition_point(|sample| sample.end <= end);
        if let Some(first_truncated) = self.samples.get_mut(valid_count) {
            first_truncated.end = end;
            self.samples.truncate(valid_count + 1);
        }
        let watched = self.samples.last().is_some_and(|last| at - last.at <= max_poll_gap || last.end == end);
        match self.samples.as_mut_slice() {
            [.., before, last] if before.end == end => last.at = at,
            _ => {
                // Doubling the capacity would leave a quarter of a full timeline unused.
                self.samples.reserve_exact(1);
                self.samples.push(EndSample { at, end, watched });
            }
        }
        if self.samples.len() > MAX_SAMPLES {
            self.drop_cheapest_sample(at);
        }
    }

    fn drop_cheapest_sample(&mut self, now: Millis) {
        let costs = self.samples.windows(3).map(|samples| cost_of_dropping(samples[0], samples[1], samples[2], now));
        if let Some((index, _)) = costs.enumerate().min_by(|left, right| left.1.total_cmp(&right.1)) {
            let dropped = self.samples.remove(index + 1);
            self.samples[index + 1].watched &= dropped.watched;
        }
    }

    /// `None` for an offset that has not been written.
    pub(super) fn find_arrival(&self, offset: Offset) -> Option<Arrival> {
        let index = self.samples.partition_point(|sample| sample.end <= offset);
        let high = *self.samples.get(index)?;
        let low = index.checked_sub(1).map(|index| self.samples[index]);
        let likely =
            low.filter(|_| high.watched).map(|low| interpolate_time(low, high, (offset - low.end) as f64 + 0.5));
        Some(Arrival { after: low.map(|low| low.at), by: high.at, likely })
    }

    /// An end offset that the log had reached by this time. `None` for a time before the timeline.
    pub(super) fn end_before(&self, at: Millis) -> Option<Offset> {
        self.samples[..self.samples.partition_point(|sample| sample.at <= at)].last().map(|sample| sample.end)
    }

    /// An end offset that the log had not passed at this time. `None` for a time after the timeline.
    pub(super) fn end_after(&self, at: Millis) -> Option<Offset> {
        self.samples.get(self.samples.partition_point(|sample| sample.at < at)).map(|sample| sample.end)
    }

    pub(super) fn start_time(&self) -> Option<Millis> {
        self.samples.first().map(|sample| sample.at)
    }

    /// The number of offsets written between two times. `None` if either time is before the timeline.
    pub(super) fn growth(&self, from: Millis, to: Millis) -> Option<f64> {
        Some(self.end_at(to)? - self.end_at(from)?)
    }

    fn end_at(&self, at: Millis) -> Option<f64> {
        let index = self.samples.partition_point(|sample| sample.at <= at);
        let low = self.samples[index.checked_sub(1)?];
        let Some(high) = self.samples.get(index) else { return Some(low.end as f64) };
        Some(low.end as f64 + (high.end - low.end) as f64 * (at - low.at) as f64 / (high.at - low.at) as f64)
    }
}

fn interpolate_time(low: EndSample, high: EndSample, offsets_past_low: f64) -> Millis {
    low.at + ((high.at - low.at) as f64 * offsets_past_low / (high.end - low.end).max(1) as f64) as Millis
}

fn cost_of_dropping(low: EndSample, sample: EndSample, high: EndSample, now: Millis) -> f64 {
    let width = (high.at - low.at) as f64;
    let error = match sample.watched == high.watched {
        true => (interpolate_time(low, high, (sample.end - low.end) as f64) - sample.at).abs() as f64,
        false => width,
    };
    // Adding part of the width keeps the range of an arrival narrow, even where the flow is perfectly steady.
    (error + width / 8.0) / (now - high.at + 1) as f64
}

#[cfg(test)]
mod tests {
    use tidemark_types::{DAY, HOUR, SECOND};

    use super::*;

    const POLL: Millis = 10 * SECOND;

    fn record_polls(until: Millis, end_at: impl Fn(Millis) -> Offset) -> Timeline {
        let mut timeline = Timeline::default();
        (0..=until).step_by(POLL as usize).for_each(|at| timeline.record(at, end_at(at), 3 * POLL));
        timeline
    }

    #[test]
    fn a_day_of_uneven_flow_keeps_arrivals_within_three_percent_of_their_age() {
        let end_at = |at: Millis| (at as f64 / 100.0 + 15_000.0 * (at as f64 / (HOUR as f64)).sin()) as Offset;
        let timeline = record_polls(DAY, end_at);
        assert_eq!(timeline.samples.len(), MAX_SAMPLES);
        for arrived in (POLL..DAY).step_by(7 * POLL as usize) {
            let likely = timeline.find_arrival(end_at(arrived)).unwrap().likely.unwrap();
            assert!((likely - arrived).abs() <= (DAY - arrived) * 3 / 100 + SECOND, "{arrived} became {likely}");
        }
    }

    #[test]
    fn a_burst_stays_within_its_poll_after_a_day() {
        let timeline = record_polls(DAY, |at| at / POLL + if at > HOUR { 100_000 } else { 0 });
        let arrival = timeline.find_arrival(50_000).unwrap();
        assert_eq!((arrival.after, arrival.by), (Some(HOUR), HOUR + POLL));
    }

    #[test]
    fn nothing_is_interpolated_across_downtime() {
        let mut timeline = record_polls(POLL, |_| 10);
        timeline.record(HOUR, 20, 3 * POLL);
        assert_eq!(timeline.find_arrival(15), Some(Arrival { after: Some(POLL), by: HOUR, likely: None }));
        assert_eq!(timeline.find_arrival(5), Some(Arrival { after: None, by: 0, likely: None }));
        assert_eq!(timeline.find_arrival(20), None);
    }

    #[test]
    fn truncated_offsets_arrive_again() {
        let mut timeline = record_polls(2 * POLL, |at| at / 1_000);
        timeline.record(3 * POLL, 5, 3 * POLL);
        timeline.record(4 * POLL, 25, 3 * POLL);
        assert_eq!(timeline.find_arrival(15).unwrap().after, Some(3 * POLL));
        assert_eq!(timeline.find_arrival(4).unwrap().by, POLL);
    }
}
