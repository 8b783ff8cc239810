//! Folds samples into coarser points, and keeps track of the gaps between them.
//!
//! Invariant: a point keeps the extremes of the samples that it stands for, and time with no samples has no point.
//! An average would hide the spike that paged someone; a zero would draw an outage as health. Folding the same
//! samples twice changes nothing.

use std::sync::Arc;

use tidemark_types::{GroupType, History, Millis, Name, Owner, Point};

/// At most, whether they are polled or imported.
pub const POLLS_IN_SEGMENT: usize = 720;

/// Where a group stood in one partition at one poll.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionSample {
    pub at: Millis,
    pub topic: Name,
    pub partition: i32,
    pub committed: i64,
    pub end: i64,
    pub done_ahead: i64,
    pub kind: GroupType,
    pub owner: Option<Arc<Owner>>,
}

impl PartitionSample {
    pub fn order(&self) -> (Millis, &str, i32) {
        (self.at, &self.topic, self.partition)
    }

    pub fn lag(&self) -> i64 {
        crate::lag(self.end, self.committed, self.done_ahead)
    }
}

/// An unbroken run of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The poll before the first sample, if polling had no break there.
    pub follows: Option<Millis>,
    pub from: Millis,
    pub to: Millis,
}

/// Points in order of time, and the runs that they cover.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve {
    pub points: Vec<Point>,
    pub runs: Vec<Run>,
}

impl Curve {
    /// Adds a sample that is later than all the others.
    pub fn push(&mut self, point: Point, follows: Option<Millis>) {
        self.points.push(point);
        push_run(&mut self.runs, Run { follows, from: point.at, to: point.at });
    }

    /// Adds points of any time. Those of the same moment become one.
    pub fn merge(&mut self, other: Curve) {
        let in_order = self.points.last().zip(other.points.first()).is_none_or(|(last, first)| last.at < first.at);
        self.points.extend(other.points);
        if !in_order {
            self.points.sort_by_key(|point| point.at);
            self.coarsen(1, 0);
        }
        let mut runs = std::mem::take(&mut self.runs);
        runs.extend(other.runs);
        runs.sort_by_key(|run| run.from);
        runs.into_iter().for_each(|run| push_run(&mut self.runs, run));
    }

    /// Leaves one point in each `width` of time, counted from `origin`.
    pub fn coarsen(&mut self, width: Millis, origin: Millis) {
        self.points.dedup_by(|later, kept| {
            let same_bucket = (later.at - origin).div_euclid(width) == (kept.at - origin).div_euclid(width);
            if same_bucket {
                *kept = fold(kept, later);
            }
            same_bucket
        });
    }

    /// Keeps the points of `from..=to`, and the runs that touch it.
    pub fn clip(&mut self, from: Millis, to: Millis) {
        self.points.retain(|point| (from..=to).contains(&point.at));
        self.runs.retain(|run| run.to >= from && run.from <= to);
    }

    /// At most `cap` points; under the cap they stay as they are.
    pub fn into_history(mut self, cap: usize) -> History {
        if let [first, .., last] = self.points[..]
            && self.points.len() > cap
        {
            self.coarsen((last.at - first.at) / cap.max(1) as Millis + 1, first.at);
        }
        History { points: self.points, gaps: self.runs.windows(2).map(|pair| [pair[0].to, pair[1].from]).collect() }
    }
}

fn push_run(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last) if run.follows.unwrap_or(run.from) <= last.to => last.to = last.to.max(run.to),
        _ => runs.push(run),
    }
}

fn fold(earlier: &Point, later: &Point) -> Point {
    Point {
        lag_min: earlier.lag_min.into_iter().chain(later.lag_min).min(),
        lag_max: earlier.lag_max.max(later.lag_max),
        time_lag_ms: earlier.time_lag_ms.max(later.time_lag_ms),
        ..*later
    }
}

/// The highest lag in each of `count` spells that end at `to`, oldest first.
pub fn peaks(points: &[Point], to: Millis, spell: Millis, count: usize) -> Vec<Option<i64>> {
    let mut peaks = vec![None; count];
    for point in points.iter().filter(|point| point.at <= to) {
        if let Some(peak) = peaks.get_mut(((to - point.at) / spell) as usize) {
            *peak = point.lag_max.max(*peak);
        }
    }
    peaks.reverse();
    peaks
}

/// One sample, whose lag is also its extremes.
pub fn sample(at: Millis, lag: Option<i64>) -> Point {
    Point { at, lag, lag_min: lag, lag_max: lag, ..Point::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples ten apart; `None` is a poll with no sample.
    fn curve(first_at: Millis, lags: &[Option<i64>]) -> Curve {
        let mut curve = Curve::default();
        for (at, lag) in (first_at..).step_by(10).zip(lags).filter(|(_, lag)| lag.is_some()) {
            curve.push(sample(at, *lag), Some(at - 10));
        }
        curve
    }

    #[test]
    fn a_spike_survives_every_cap() {
        let mut lags = [Some(5); 100];
        (lags[37], lags[80]) = (Some(900), Some(1));
        for cap in 1..=120 {
            let points = curve(0, &lags).into_history(cap).points;
            assert!(points.len() <= cap);
            assert_eq!(points.len() == 100, cap >= 100);
            assert_eq!(points.iter().filter_map(|point| point.lag_max).max(), Some(900));
            assert_eq!(points.iter().filter_map(|point| point.lag_min).min(), Some(1));
        }
    }

    #[test]
    fn an_outage_stays_a_gap() {
        let mut whole = curve(40, &[Some(1), Some(1)]);
        whole.merge(curve(0, &[Some(1), None, None, Some(1)]));
        assert_eq!(whole.into_history(1).gaps, [[0, 30]]);
    }

    #[test]
    fn merging_twice_changes_nothing() {
        let once = curve(0, &[Some(3), None, Some(9), Some(2)]);
        let mut twice = once.clone();
        twice.merge(once.clone());
        assert_eq!(twice, once);
    }
}
