//! When a partition's end passed each offset.
//!
//! Invariant: the marks rise in time and never fall in offset, and there are at most `MAX_MARKS` of them. The mark
//! that is dropped is the one whose loss moves an arrival least for its age, so bursts outlive steady flow.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

use crate::Offset;

const MAX_MARKS: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    at: Millis,
    end: Offset,
    /// Whether polls kept coming since the mark before.
    watched: bool,
}

/// A record arrived after `after` and no later than `by`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bracket {
    /// `None` for a record older than the history.
    pub after: Option<Millis>,
    pub by: Millis,
    /// Its interpolated arrival; `None` where nobody was watching.
    pub likely: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Distances", into = "Distances")]
pub struct Timeline {
    marks: Vec<Mark>,
}

/// Timelines are most of a checkpoint, and each mark is far shorter as its distance from the one before.
#[derive(Serialize, Deserialize)]
struct Distances(Vec<Mark>);

impl From<Timeline> for Distances {
    fn from(Timeline { mut marks }: Timeline) -> Self {
        (1..marks.len()).rev().for_each(|index| shift_by_previous(&mut marks, index, i64::wrapping_sub));
        Self(marks)
    }
}

impl From<Distances> for Timeline {
    fn from(Distances(mut marks): Distances) -> Self {
        (1..marks.len()).for_each(|index| shift_by_previous(&mut marks, index, i64::wrapping_add));
        Self { marks }
    }
}

fn shift_by_previous(marks: &mut [Mark], index: usize, shift: fn(i64, i64) -> i64) {
    let (before, mark) = (marks[index - 1], &mut marks[index]);
    (mark.at, mark.end) = (shift(mark.at, before.at), shift(mark.end, before.end));
}

impl Timeline {
    pub fn record(&mut self, at: Millis, end: Offset, watch_limit: Millis) {
        // After a truncation the offsets above `end` will be written anew.
        let survivors = self.marks.partition_point(|mark| mark.end <= end);
        if let Some(first_lost) = self.marks.get_mut(survivors) {
            first_lost.end = end;
            self.marks.truncate(survivors + 1);
        }
        let watched = self.marks.last().is_some_and(|last| at - last.at <= watch_limit || last.end == end);
        match self.marks.as_mut_slice() {
            [.., before, last] if before.end == end => last.at = at,
            _ => {
                // Doubling would leave a quarter of a full timeline unused.
                self.marks.reserve_exact(1);
                self.marks.push(Mark { at, end, watched });
            }
        }
        if self.marks.len() > MAX_MARKS {
            self.thin(at);
        }
    }

    fn thin(&mut self, now: Millis) {
        let costs = self.marks.windows(3).map(|marks| cost_of_dropping(marks[0], marks[1], marks[2], now));
        if let Some((index, _)) = costs.enumerate().min_by(|one, other| one.1.total_cmp(&other.1)) {
            let dropped = self.marks.remove(index + 1);
            self.marks[index + 1].watched &= dropped.watched;
        }
    }

    /// `None` for an offset that has not been written.
    pub fn bracket(&self, offset: Offset) -> Option<Bracket> {
        let index = self.marks.partition_point(|mark| mark.end <= offset);
        let high = *self.marks.get(index)?;
        let low = index.checked_sub(1).map(|index| self.marks[index]);
        let likely = low.filter(|_| high.watched).map(|low| time_between(low, high, (offset - low.end) as f64 + 0.5));
        Some(Bracket { after: low.map(|low| low.at), by: high.at, likely })
    }

    pub fn began(&self) -> Option<Millis> {
        self.marks.first().map(|mark| mark.at)
    }

    /// Offsets written between two moments that the history covers.
    pub fn growth(&self, from: Millis, to: Millis) -> Option<f64> {
        Some(self.end_at(to)? - self.end_at(from)?)
    }

    fn end_at(&self, at: Millis) -> Option<f64> {
        let index = self.marks.partition_point(|mark| mark.at <= at);
        let low = self.marks[index.checked_sub(1)?];
        let Some(high) = self.marks.get(index) else { return Some(low.end as f64) };
        Some(low.end as f64 + (high.end - low.end) as f64 * (at - low.at) as f64 / (high.at - low.at) as f64)
    }
}

fn time_between(low: Mark, high: Mark, offsets_past_low: f64) -> Millis {
    low.at + ((high.at - low.at) as f64 * offsets_past_low / (high.end - low.end).max(1) as f64) as Millis
}

fn cost_of_dropping(low: Mark, mark: Mark, high: Mark, now: Millis) -> f64 {
    let width = (high.at - low.at) as f64;
    let error = match mark.watched == high.watched {
        true => (time_between(low, high, (mark.end - low.end) as f64) - mark.at).abs() as f64,
        false => width,
    };
    // Counting some of the width keeps brackets narrow even where the flow is perfectly even.
    (error + width / 8.0) / (now - high.at + 1) as f64
}

#[cfg(test)]
mod tests {
    use tidemark_types::{DAY, HOUR, SECOND};

    use super::*;

    const POLL: Millis = 10 * SECOND;

    fn watch(until: Millis, end_at: impl Fn(Millis) -> Offset) -> Timeline {
        let mut timeline = Timeline::default();
        (0..=until).step_by(POLL as usize).for_each(|at| timeline.record(at, end_at(at), 3 * POLL));
        timeline
    }

    #[test]
    fn a_day_of_uneven_flow_keeps_arrivals_within_three_percent_of_their_age() {
        let end_at = |at: Millis| (at as f64 / 100.0 + 15_000.0 * (at as f64 / (HOUR as f64)).sin()) as Offset;
        let timeline = watch(DAY, end_at);
        assert_eq!(timeline.marks.len(), MAX_MARKS);
        for arrived in (POLL..DAY).step_by(7 * POLL as usize) {
            let likely = timeline.bracket(end_at(arrived)).unwrap().likely.unwrap();
            assert!((likely - arrived).abs() <= (DAY - arrived) * 3 / 100 + SECOND, "{arrived} became {likely}");
        }
    }

    #[test]
    fn a_burst_stays_within_its_poll_after_a_day() {
        let timeline = watch(DAY, |at| at / POLL + if at > HOUR { 100_000 } else { 0 });
        let bracket = timeline.bracket(50_000).unwrap();
        assert_eq!((bracket.after, bracket.by), (Some(HOUR), HOUR + POLL));
    }

    #[test]
    fn nothing_is_interpolated_across_downtime() {
        let mut timeline = watch(POLL, |_| 10);
        timeline.record(HOUR, 20, 3 * POLL);
        assert_eq!(timeline.bracket(15), Some(Bracket { after: Some(POLL), by: HOUR, likely: None }));
        assert_eq!(timeline.bracket(5), Some(Bracket { after: None, by: 0, likely: None }));
        assert_eq!(timeline.bracket(20), None);
    }

    #[test]
    fn truncated_offsets_arrive_again() {
        let mut timeline = watch(2 * POLL, |at| at / 1_000);
        timeline.record(3 * POLL, 5, 3 * POLL);
        timeline.record(4 * POLL, 25, 3 * POLL);
        assert_eq!(timeline.bracket(15).unwrap().after, Some(3 * POLL));
        assert_eq!(timeline.bracket(4).unwrap().by, POLL);
    }
}
