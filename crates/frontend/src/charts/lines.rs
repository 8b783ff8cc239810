//! Turns history into lines that are broken wherever a figure is unknown.

use tidemark_types::{History, Millis, Point, SECOND, words};

/// A rate is taken over at least this long, since commits come in steps.
const RATE_WINDOW: Millis = 15 * SECOND;

/// The series colour of what is in the background.
pub const FAINT: u8 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Records,
    Offset,
    Time,
    /// Thousandths of a record a second.
    Rate,
}

impl Unit {
    pub fn brief(self, value: i64) -> String {
        match self {
            Unit::Records => words::compact(value),
            Unit::Offset => value.to_string(),
            Unit::Time => words::duration(value),
            Unit::Rate => format!("{}/s", words::rate(value as f64 / 1_000.0)),
        }
    }

    pub fn exact(self, value: i64) -> String {
        if self == Unit::Records { words::exact(value) } else { self.brief(value) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub name: String,
    pub unit: Unit,
    /// An index into the style sheet's series colours.
    pub colour: u8,
    /// Each is unbroken, and in order of time.
    pub runs: Vec<Vec<(Millis, i64)>>,
}

impl Line {
    pub fn of(name: &str, unit: Unit, colour: u8, history: &History, figure: impl Fn(&Point) -> Option<i64>) -> Self {
        Self::from_runs(name, unit, colour, history, |run| {
            run.iter().map(|point| Some((point.at, figure(point)?))).collect()
        })
    }

    /// While a partition is unknown the figure is a lower bound, and goes on as a line of its own.
    pub fn with_bounds(name: &str, unit: Unit, history: &History, figure: fn(&Point) -> Option<i64>) -> Vec<Self> {
        let bound = |point: &Point| figure(point).filter(|_| point.whole().is_none());
        let bounds = Self::of("at least", unit, FAINT, history, bound);
        let exact = Self::of(name, unit, 0, history, |point| figure(point.whole()?));
        if bounds.points().next().is_some() { vec![exact, bounds] } else { vec![exact] }
    }

    /// A step back, or a change of the partitions in the sum, is a break rather than a rate.
    pub fn rate_of(name: &str, colour: u8, history: &History, offset: impl Fn(&Point) -> Option<i64>) -> Self {
        let is_continuous = |one: &Point, next: &Point| {
            one.partitions == next.partitions && offset(one).is_some() && offset(one) <= offset(next)
        };
        let rate_at = |stretch: &[Point], index: usize| {
            let now = &stretch[index];
            let then =
                &stretch[stretch[..index].partition_point(|point| now.at - point.at >= RATE_WINDOW).saturating_sub(1)];
            let thousandths = (offset(now)? - offset(then)?) as f64 * 1e6 / (now.at - then.at) as f64;
            (index > 0).then_some((now.at, thousandths as i64))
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
        let gaps_before = |point: &Point| history.gaps.partition_point(|[from, _]| *from < point.at);
        let mut runs = Vec::new();
        for run in history.points.chunk_by(|one, next| gaps_before(one) == gaps_before(next)) {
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

    /// The value nearest to a moment, unless that lies more than `reach` outside every run.
    pub fn value_near(&self, at: Millis, reach: Millis) -> Option<i64> {
        let covers = |run: &&Vec<(Millis, i64)>| {
            run.first().zip(run.last()).is_some_and(|(first, last)| (first.0 - reach..=last.0 + reach).contains(&at))
        };
        self.runs.iter().filter(covers).flatten().min_by_key(|(time, _)| time.abs_diff(at)).map(|(_, value)| *value)
    }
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
    fn a_sum_that_lacks_a_partition_is_no_part_of_the_line() {
        let point = |(at, end, lag)| Point { at, end, lag_max: Some(lag), ..Point::default() };
        let points = [(1, Some(9), 8), (2, None, 3), (3, Some(9), 7)].map(point).into();
        let lines =
            Line::with_bounds("lag", Unit::Records, &History { points, gaps: Vec::new() }, |point| point.lag_max);
        let runs = Vec::from_iter(lines.into_iter().map(|line| line.runs));
        assert_eq!(runs, [vec![vec![(1, 8)], vec![(3, 7)]], vec![vec![(2, 3)]]]);
    }

    #[test]
    fn a_gap_breaks_the_line() {
        let line =
            Line::of("", Unit::Offset, 0, &history(&[(0, 1, 1), (10, 2, 1), (90, 3, 1)], &[[10, 90]]), |point| {
                point.committed
            });
        assert_eq!(line.runs, [vec![(0, 1), (10_000, 2)], vec![(90_000, 3)]]);
        assert_eq!([line.value_near(50_000, SECOND), line.value_near(9_000, SECOND)], [None, Some(2)]);
    }

    #[test]
    fn a_rewind_or_a_new_partition_is_no_rate() {
        let points = [(0, 0, 1), (20, 40, 1), (40, 5, 1), (60, 25, 1), (80, 9_000, 2), (100, 9_060, 2)];
        let line = Line::rate_of("", 0, &history(&points, &[]), |point| point.committed);
        assert_eq!(line.runs, [vec![(20_000, 2_000)], vec![(60_000, 1_000)], vec![(100_000, 3_000)]]);
    }
}
