//! The small lag chart in a table row or a tile.

use leptos::prelude::*;

use super::axes::{Scale, Window};
use super::lines::{Line, Unit};
use super::plot;

/// Draws recent lag on a scale from zero. It has no label, because its row gives the same facts as text.
pub fn sparkline(lags: &[Option<i64>]) -> AnyView {
    let points: Vec<_> = (0..).zip(lags).map(|(index, lag)| Some((index, (*lag)?))).collect();
    let runs = points.split(Option::is_none).map(|run| run.iter().flatten().copied().collect()).collect();
    let line = Line { name: String::new(), unit: Unit::Records, colour: 0, runs };
    let scale = Scale::fit(Unit::Records, line.points().map(|(_, lag)| lag));
    let svg = plot::lines(&[(&line, scale)], Window { from: 0, to: lags.len() as i64 - 1 }, false);
    view! { <div class="sparkline" inner_html=svg></div> }.into_any()
}
