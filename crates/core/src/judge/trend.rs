//! Decides whether the lag of a consumer that is behind is growing or shrinking.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

const MIN_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 16;
/// A fitted change smaller than this share of the level is no trend.
const MIN_CHANGE: f64 = 0.02;
/// The current direction needs only this share of the threshold, so that a status does not flap.
const HYSTERESIS: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Direction {
    Growing,
    Shrinking,
    #[default]
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrendSample {
    pub at: Millis,
    pub backlog: i64,
    pub time_lag: Option<Millis>,
}

/// Sampled only when the commit moves, because between commits every consumer seems to fall behind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    pub samples: Vec<TrendSample>,
    pub direction: Direction,
}

impl Trend {
    pub(super) fn record(&mut self, at: Millis, backlog: i64, time_lag: Option<Millis>, window: Millis) {
        self.samples.push(TrendSample { at, backlog, time_lag });
        while self.samples.len() > 2 * MIN_SAMPLES && at - self.samples[0].at > window {
            self.samples.remove(0);
        }
        if self.samples.len() > MAX_SAMPLES {
            let neighbor_gap = |index: &usize| self.samples[index + 1].at - self.samples[index - 1].at;
            if let Some(index) = (1..MAX_SAMPLES).min_by_key(neighbor_gap) {
                self.samples.remove(index);
            }
        }
        self.direction = self.find_direction();
    }

    pub(super) fn is_steady_or_growing(&self) -> bool {
        self.samples.len() > MIN_SAMPLES && self.direction != Direction::Shrinking
    }

    /// Shrinking has priority: while a consumer works through one burst, the backlog falls but the time lag grows.
    fn find_direction(&self) -> Direction {
        let fits = [self.fit(|sample| Some(sample.backlog)), self.fit(|sample| sample.time_lag)];
        [Direction::Shrinking, Direction::Growing]
            .into_iter()
            .find(|direction| fits.contains(direction))
            .unwrap_or(Direction::Unclear)
    }

    /// The direction of a least-squares line through one figure of the samples.
    fn fit(&self, figure: impl Fn(&TrendSample) -> Option<i64>) -> Direction {
        let points: Vec<_> =
            self.samples.iter().filter_map(|sample| Some((sample.at as f64, figure(sample)? as f64))).collect();
        if points.len() < MIN_SAMPLES {
            return Direction::Unclear;
        }
        let mean =
            |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / points.len() as f64;
        let mean_x = mean(&|x, _| x);
        let mean_y = mean(&|_, y| y);
        let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / mean(&|x, _| (x - mean_x).powi(2));
        let scatter = mean(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2)).sqrt();
        let change = slope * (points[points.len() - 1].0 - points[0].0);
        let noise = (3.0 * scatter).max(MIN_CHANGE * mean_y);
        let direction = if change > 0.0 { Direction::Growing } else { Direction::Shrinking };
        let threshold = noise * if direction == self.direction { HYSTERESIS } else { 1.0 };
        if change.abs() > threshold { direction } else { Direction::Unclear }
    }
}
