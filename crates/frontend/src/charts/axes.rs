//! The time axis and the value axis of a chart, with their gridlines and labels.

use tidemark_types::{DAY, HOUR, MINUTE, Millis, SECOND};

use super::lines::Unit;
use crate::time::Zone;

pub const INTERVALS: i64 = 4;
const MAX_TIME_LABELS: i64 = 5;
const TIME_STEPS: [Millis; 20] = [
    SECOND,
    2 * SECOND,
    5 * SECOND,
    10 * SECOND,
    15 * SECOND,
    30 * SECOND,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: Millis,
    pub to: Millis,
}

impl Window {
    pub fn span(self) -> Millis {
        (self.to - self.from).max(1)
    }

    pub fn contains(self, at: Millis) -> bool {
        (self.from..=self.to).contains(&at)
    }

    /// The position of `at`, from 0 at the start of the window to 1 at its end.
    pub fn fraction(self, at: Millis) -> f64 {
        (at.clamp(self.from, self.to.max(self.from)) - self.from) as f64 / self.span() as f64
    }

    pub fn percent(self, at: Millis) -> String {
        percent(self.fraction(at))
    }

    pub fn percent_between(self, start: Millis, end: Millis) -> String {
        percent((self.fraction(end) - self.fraction(start)).abs())
    }

    /// Labels at round times in `zone`. Times near the edges are left out, because their labels would be cut off.
    pub fn labels(self, zone: Zone) -> Vec<(Millis, String)> {
        let step = round_step(self.span() / MAX_TIME_LABELS, Unit::Time);
        let offset = zone.offset(self.from);
        let times =
            ((self.from + offset) / step + 1..).map(|count| count * step - offset).take_while(|at| *at < self.to);
        let label = |at: Millis| match step {
            _ if (at + offset) % DAY == 0 => zone.format_day(at + HOUR),
            MINUTE.. => zone.format_minute(at),
            _ => zone.format_second(at),
        };
        times.filter(|at| (0.04..0.94).contains(&self.fraction(*at))).map(|at| (at, label(at))).collect()
    }
}

/// Formats with integers, which keeps the code for float formatting out of the wasm file.
pub fn percent(fraction: f64) -> String {
    let hundredths = (fraction * 10_000.0) as u32;
    format!("{}.{:02}%", hundredths / 100, hundredths % 100)
}

/// A vertical axis of `INTERVALS` round steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub unit: Unit,
    low: i64,
    step: i64,
}

impl Scale {
    /// A scale that holds all `values`.
    /// It starts at zero, except for offsets, which change little compared with their size.
    pub fn fit(unit: Unit, values: impl Iterator<Item = i64>) -> Self {
        let (min, max) = values.fold((i64::MAX, 0), |(min, max), value| (min.min(value), max.max(value)));
        let min = if unit == Unit::Offset { min.min(max) } else { 0 };
        let smallest_step = if unit == Unit::Rate { 100 } else { 1 };
        let mut step = round_step(((max - min) / INTERVALS).max(smallest_step), unit);
        while (max - min / step * step) as f64 > step as f64 * INTERVALS as f64 {
            step = round_step(step + 1, unit);
        }
        Self { unit, low: min / step * step, step }
    }

    /// The position of `value`, from 0 at the bottom of the axis to 1 at the top.
    pub fn fraction(self, value: i64) -> f64 {
        (value - self.low) as f64 / self.step as f64 / INTERVALS as f64
    }

    /// The labels from top to bottom.
    pub fn labels(self) -> impl Iterator<Item = String> {
        (0..=INTERVALS)
            .rev()
            .map(move |index| self.unit.format_short(self.low.saturating_add(self.step.saturating_mul(index))))
    }
}

/// The smallest round step that is at least `min`.
fn round_step(min: i64, unit: Unit) -> i64 {
    let decimal = |min: i64| {
        (0..19).flat_map(|power| [1, 2, 3, 5].map(|digit| digit * 10_i64.pow(power))).find(|step| *step >= min)
    };
    let step = match unit {
        Unit::Time => {
            TIME_STEPS.into_iter().find(|step| *step >= min).or_else(|| decimal(min / DAY + 1)?.checked_mul(DAY))
        }
        _ => decimal(min),
    };
    step.unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(unit: Unit, values: &[i64]) -> Vec<String> {
        Scale::fit(unit, values.iter().copied()).labels().collect()
    }

    #[test]
    fn scales_have_round_steps_and_include_every_value() {
        assert_eq!(labels(Unit::Records, &[0]), ["4", "3", "2", "1", "0"]);
        assert_eq!(labels(Unit::Records, &[12, 83]), ["120", "90", "60", "30", "0"]);
        assert_eq!(labels(Unit::Offset, &[1_019, 1_041]), ["1050", "1040", "1030", "1020", "1010"]);
        assert_eq!(labels(Unit::Time, &[7 * MINUTE]), ["8m", "6m", "4m", "2m", "0s"]);
        for unit in [Unit::Records, Unit::Offset, Unit::Time, Unit::Rate] {
            assert!((0.0..=1.0).contains(&Scale::fit(unit, [3, i64::MAX].into_iter()).fraction(i64::MAX)));
        }
    }
}
