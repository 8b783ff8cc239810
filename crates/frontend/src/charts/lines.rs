//! Turns history into chart lines, with a gap wherever a value is unknown.

use tidemark_types::{History, Millis, Point, SECOND, formatting};

/// The shortest period for computing a rate, because committed offsets rise in steps.
const RATE_WINDOW: Millis = 15 * SECOND;

/// The series colour of lines that matter less.
pub const BACKGROUND_COLOUR: u8 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Records,
    Offset,
    Time,
    /// Thousandths of a record a second.
    Rate,
}

impl Unit {
    pub fn format_short(self, value: i64) -> String {
        match self {
            Unit::Records => formatting::format_compact(value),
            Unit::Offset => value.to_string(),
            Unit::Time => formatting::format_duration(value),
            Unit::Rate => format!("{}/s", formatting::format_rate(value as f64 / 1_000.0)),
        }
    }

    pub fn format_exact(self, value: i64) -> String {
        if self == Unit::Records { formatting::format_exact(value) } else { self.format_short(value) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub name: String,
    pub unit: Unit,
    /// An index into the style sheet's series colours.
    pub colour: u8,
    /// The unbroken parts of the line. The points of each part are in time order.
    pub runs: Vec<Vec<(Millis, i64)>>,
}

impl Line {
    pub fn from_history(
        name: &str,
        unit: Unit,
        colour: u8,
        history: &History,
        figure: impl Fn(&Point) -> Option<i64>,
    ) -> Self {
        Self::from_extremes(name, unit, colour, history, |point| Some((point.at, figure(point)?)))
    }

    /// `extreme` gives a value with the time of its own sample, which may be before the time of the point.
    pub fn from_extremes(
        name: &str,
        unit: Unit,
        colour: u8,
        history: &History,
        extreme: impl Fn(&Point) -> Option<(Millis, i64)>,
    ) -> Self {
        let mut line = Self::from_runs(name, unit, colour, history, |run| run.iter().map(&extreme).collect());
        let is_unbroken = |previous: &(Millis, i64), next: &(Millis, i64)| !has_gap(history, previous.0, next.0);
        line.runs = line.runs.iter().flat_map(|run| run.chunk_by(is_unbroken)).map(<[_]>::to_vec).collect();
        line
    }

    /// The line of a value. While a partition is unknown the value is a lower bound, and is drawn as a second line.
    pub fn with_bounds(
        name: &str,
        unit: Unit,
        history: &History,
        figure: fn(&Point) -> Option<(Millis, i64)>,
    ) -> Vec<Self> {
        let bound = |point: &Point| figure(point).filter(|_| point.if_complete().is_none());
        let bounds = Self::from_extremes("at least", unit, BACKGROUND_COLOUR, history, bound);
        let exact = Self::from_extremes(name, unit, 0, history, |point| figure(point.if_complete()?));
        if bounds.points().next().is_some() { vec![exact, bounds] } else { vec![exact] }
    }

    /// The rate of an offset. The line has a gap where the offset decreases or the number of partitions changes.
    pub fn from_offset_rate(name: &str, colour: u8, history: &History, offset: impl Fn(&Point) -> Option<i64>) -> Self {
        let is_continuous = |previous: &Point, next: &Point| {
            previous.partitions == next.partitions && offset(previous).is_some() && offset(previous) <= offset(next)
        };
        let rate_at = |stretch: &[Point], index: usize| {
            let current = &stretch[index];
            let earlier = &stretch
                [stretch[..index].partition_point(|point| current.at - point.at >= RATE_WINDOW).saturating_sub(1)];
            let thousandths = (offset(current)? - offset(earlier)?) as f64 * 1e6 / (current.at - earlier.at) as f64;
            (index > 0).then_some((current.at, thousandths as i64))
        };
        Self::from_runs(name, Unit::Rate, colour, history, |run| {
            run.chunk_by(is_continuous)
                .flat_map(|stretch| (0..stretch.len()).map(|index| rate_at(stretch, index)))
                .collect()
        })
    }

    fn from_runs(
        name: &str,
        unit: Unit,
        colour: u8,
        history: &History,
        values: impl Fn(&[Point]) -> Vec<Option<(Millis, i64)>>,
    ) -> Self {
        let mut runs = Vec::new();
        for run in history.points.chunk_by(|previous, next| !has_gap(history, previous.at, next.at)) {
            runs.extend(
                values(run)
                    .split(Option::is_none)
                    .filter(|run| !run.is_empty())
                    .map(|run| run.iter().flatten().copied().collect()),
            );
        }
        Self { name: name.to_owned(), unit, colour, runs }
    }

    pub fn points(&self) -> impl DoubleEndedIterator<Item = (Millis, i64)> {
        self.runs.iter().flatten().copied()
    }

    /// The value nearest to `at`. `None` if `at` is further than `tolerance` from every part of the line.
    pub fn value_near(&self, at: Millis, tolerance: Millis) -> Option<i64> {
        let covers = |run: &&Vec<(Millis, i64)>| {
            run.first()
                .zip(run.last())
                .is_some_and(|(first, last)| (first.0 - tolerance..=last.0 + tolerance).contains(&at))
        };
        self.runs.iter().filter(covers).flatten().min_by_key(|(time, _)| time.abs_diff(at)).map(|(_, value)| *value)
    }
}

fn has_gap(history: &History, from: Millis, to: Millis) -> bool {
    let gaps_before = |at| history.gaps.partition_point(|[start, _]| *start < at);
    gaps_before(from) != gaps_before(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(points: &[(Millis, i64, u32)], gaps: &[[Millis; 2]]) -> History {
        let point = |&(second, committed, partitions)| Point {
            at: second * SECOND,
            committed: Some(committed),
            partitions,
            ..Point::default()
        };
        History {
            points: points.iter().map(point).collect(),
            gaps: gaps.iter().map(|gap| gap.map(|second| second * SECOND)).collect(),
        }
    }

    #[test]
    fn a_sum_with_an_unknown_partition_goes_to_the_lower_bound_line() {
        let point = |(at, end, lag)| Point { at, end, lag_max: Some(lag), ..Point::default() };
        let points = [(1, Some(9), 8), (2, None, 3), (3, Some(9), 7)].map(point).into();
        let lines = Line::with_bounds("lag", Unit::Records, &History { points, gaps: Vec::new() }, Point::highest_lag);
        let runs = Vec::from_iter(lines.into_iter().map(|line| line.runs));
        assert_eq!(runs, [vec![vec![(1, 8)], vec![(3, 7)]], vec![vec![(2, 3)]]]);
    }

    #[test]
    fn an_extreme_is_drawn_at_its_own_time() {
        let point = Point { at: 90, end: Some(9), lag_max: Some(2_004), lag_max_at: Some(20), ..Point::default() };
        let history = History { points: vec![point], gaps: Vec::new() };
        assert_eq!(Line::with_bounds("lag", Unit::Records, &history, Point::highest_lag)[0].runs, [[(20, 2_004)]]);
    }

    #[test]
    fn a_gap_breaks_the_line() {
        let line = Line::from_history(
            "",
            Unit::Offset,
            0,
            &history(&[(0, 1, 1), (10, 2, 1), (90, 3, 1)], &[[10, 90]]),
            |point| point.committed,
        );
        assert_eq!(line.runs, [vec![(0, 1), (10_000, 2)], vec![(90_000, 3)]]);
        assert_eq!([line.value_near(50_000, SECOND), line.value_near(9_000, SECOND)], [None, Some(2)]);
    }

    #[test]
    fn a_rewind_or_a_new_partition_breaks_the_rate_line() {
        let points = [(0, 0, 1), (20, 40, 1), (40, 5, 1), (60, 25, 1), (80, 9_000, 2), (100, 9_060, 2)];
        let line = Line::from_offset_rate("", 0, &history(&points, &[]), |point| point.committed);
        assert_eq!(line.runs, [vec![(20_000, 2_000)], vec![(60_000, 1_000)], vec![(100_000, 3_000)]]);
    }
}
