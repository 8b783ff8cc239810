//! Whether a reader that is behind gains or loses ground.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

const MIN_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 16;
/// A fitted change smaller than this share of the level is no trend.
const MIN_CHANGE: f64 = 0.02;
/// A direction that was found holds on this share of the evidence, so that a status does not flap at the threshold.
const HOLDING: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Direction {
    Growing,
    Shrinking,
    #[default]
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Sample {
    at: Millis,
    backlog: i64,
    time_lag: Option<Millis>,
}

/// Sampled only when the commit moves, since between commits every reader seems to fall behind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    samples: Vec<Sample>,
    pub direction: Direction,
}

impl Trend {
    pub fn record(&mut self, at: Millis, backlog: i64, time_lag: Option<Millis>, window: Millis) {
        self.samples.push(Sample { at, backlog, time_lag });
        while self.samples.len() > 2 * MIN_SAMPLES && at - self.samples[0].at > window {
            self.samples.remove(0);
        }
        if self.samples.len() > MAX_SAMPLES {
            let crowding = |index: &usize| self.samples[index + 1].at - self.samples[index - 1].at;
            if let Some(index) = (1..MAX_SAMPLES).min_by_key(crowding) {
                self.samples.remove(index);
            }
        }
        self.direction = self.find_direction();
    }

    /// Shrinking wins: while one burst is drained its records keep ageing, and yet the end is in sight.
    fn find_direction(&self) -> Direction {
        let both = [self.fit(|sample| Some(sample.backlog)), self.fit(|sample| sample.time_lag)];
        [Direction::Shrinking, Direction::Growing]
            .into_iter()
            .find(|way| both.contains(way))
            .unwrap_or(Direction::Unclear)
    }

    fn fit(&self, figure: impl Fn(&Sample) -> Option<i64>) -> Direction {
        let points: Vec<_> =
            self.samples.iter().filter_map(|sample| Some((sample.at as f64, figure(sample)? as f64))).collect();
        if points.len() < MIN_SAMPLES {
            return Direction::Unclear;
        }
        let mean =
            |of: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| of(x, y)).sum::<f64>() / points.len() as f64;
        let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
        let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / mean(&|x, _| (x - mean_x).powi(2));
        let scatter = mean(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2)).sqrt();
        let change = slope * (points[points.len() - 1].0 - points[0].0);
        let noise = (3.0 * scatter).max(MIN_CHANGE * mean_y);
        let way = if change > 0.0 { Direction::Growing } else { Direction::Shrinking };
        if change.abs() > noise * if way == self.direction { HOLDING } else { 1.0 } { way } else { Direction::Unclear }
    }
}
