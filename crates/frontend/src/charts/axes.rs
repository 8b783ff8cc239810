//! Where the gridlines and labels go.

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

    /// From 0 at its start to 1 at its end.
    pub fn share(self, at: Millis) -> f64 {
        (at.clamp(self.from, self.to.max(self.from)) - self.from) as f64 / self.span() as f64
    }

    pub fn percent(self, at: Millis) -> String {
        percent(self.share(at))
    }

    pub fn percent_between(self, one: Millis, other: Millis) -> String {
        percent((self.share(other) - self.share(one)).abs())
    }

    /// Round moments of the zone's clock, clear of the edges where a label would be cut.
    pub fn labels(self, zone: Zone) -> Vec<(Millis, String)> {
        let step = round_step(self.span() / MAX_TIME_LABELS, Unit::Time);
        let offset = zone.offset(self.from);
        let moments =
            ((self.from + offset) / step + 1..).map(|count| count * step - offset).take_while(|at| *at < self.to);
        let label = |at: Millis| match step {
            _ if (at + offset) % DAY == 0 => zone.day(at + HOUR),
            MINUTE.. => zone.minute(at),
            _ => zone.second(at),
        };
        moments.filter(|at| (0.04..0.94).contains(&self.share(*at))).map(|at| (at, label(at))).collect()
    }
}

/// Whole hundredths keep float formatting out of the wasm.
pub fn percent(share: f64) -> String {
    let hundredths = (share * 10_000.0) as u32;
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
    /// From zero, but for offsets, whose movement would vanish beside their size.
    pub fn around(unit: Unit, values: impl Iterator<Item = i64>) -> Self {
        let (least, most) = values.fold((i64::MAX, 0), |(least, most), value| (least.min(value), most.max(value)));
        let least = if unit == Unit::Offset { least.min(most) } else { 0 };
        let smallest_step = if unit == Unit::Rate { 100 } else { 1 };
        let mut step = round_step(((most - least) / INTERVALS).max(smallest_step), unit);
        while (most - least / step * step) as f64 > step as f64 * INTERVALS as f64 {
            step = round_step(step + 1, unit);
        }
        Self { unit, low: least / step * step, step }
    }

    /// From 0 at the bottom to 1 at the top.
    pub fn share(self, value: i64) -> f64 {
        (value - self.low) as f64 / self.step as f64 / INTERVALS as f64
    }

    /// From the top down.
    pub fn labels(self) -> impl Iterator<Item = String> {
        (0..=INTERVALS)
            .rev()
            .map(move |index| self.unit.brief(self.low.saturating_add(self.step.saturating_mul(index))))
    }
}

/// The smallest round step of at least `least`.
fn round_step(least: i64, unit: Unit) -> i64 {
    let decimal = |least: i64| {
        (0..19).flat_map(|power| [1, 2, 3, 5].map(|digit| digit * 10_i64.pow(power))).find(|step| *step >= least)
    };
    let step = match unit {
        Unit::Time => {
            TIME_STEPS.into_iter().find(|step| *step >= least).or_else(|| decimal(least / DAY + 1)?.checked_mul(DAY))
        }
        _ => decimal(least),
    };
    step.unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(unit: Unit, values: &[i64]) -> Vec<String> {
        Scale::around(unit, values.iter().copied()).labels().collect()
    }

    #[test]
    fn scales_are_round_and_hold_every_value() {
        assert_eq!(labels(Unit::Records, &[0]), ["4", "3", "2", "1", "0"]);
        assert_eq!(labels(Unit::Records, &[12, 83]), ["120", "90", "60", "30", "0"]);
        assert_eq!(labels(Unit::Offset, &[1_019, 1_041]), ["1050", "1040", "1030", "1020", "1010"]);
        assert_eq!(labels(Unit::Time, &[7 * MINUTE]), ["8m", "6m", "4m", "2m", "0s"]);
        for unit in [Unit::Records, Unit::Offset, Unit::Time, Unit::Rate] {
            assert!((0.0..=1.0).contains(&Scale::around(unit, [3, i64::MAX].into_iter()).share(i64::MAX)));
        }
    }
}
