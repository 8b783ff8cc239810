//! The heat map of lag by partition and time.

use leptos::prelude::*;
use tidemark_types::{HeatMap, HeatMapRow, Millis, formatting};

use super::Crosshair;
use super::axes::{Window, percent};
use crate::navigator::Navigator;
use crate::widgets::{block, fragment, text};

/// The highest colour level. The style sheet has a colour for each level from 0 to this one.
const LEVELS: u32 = 6;
/// With more bands than this, only the worst band has a label.
const MAX_LABELLED_BANDS: usize = 16;

pub fn heat_map(map: &HeatMap, window: Window, crosshair: Crosshair) -> AnyView {
    let peak = |band: &HeatMapRow| band.lags.iter().flatten().copied().max().unwrap_or(0);
    let max_lag = map.bands.iter().map(peak).max().unwrap_or(0);
    let cells = map.bands.iter().enumerate().flat_map(|(row, band)| band_cells(map, row, band, max_lag, window));
    let drawing = view! { <svg class="overlay cells" aria-hidden="true">{fragment(cells)}</svg> }.into_any();
    let worst = map.bands.iter().rev().max_by_key(|band| peak(band)).filter(|_| max_lag > 0);
    let summary = worst.map_or_else(
        || "No partition had any lag".to_owned(),
        |band| {
            format!("Highest: {} on partition {} of {}", formatting::format_exact(max_lag), band.partition, band.topic)
        },
    );
    let stops = (0..map.bands.first().map_or(0, |band| band.lags.len()))
        .map(|column| map.from + column as Millis * map.step_ms + map.step_ms / 2);
    let surface = crosshair.surface(
        format!("Heat map chart of lag by partition. {summary}"),
        window,
        stops.filter(|at| window.contains(*at)).collect(),
        drawing,
    );
    let per_band = map.bands.first().map_or(1, |band| band.partition_count);
    let note =
        if per_band > 1 { format!("{summary}. Each row is the worst of {per_band} partitions.") } else { summary };
    let key = (0..=LEVELS).map(|level| view! { <i class=format!("heat-{level}")></i> }.into_any());
    let key = block(
        "heat-key",
        [text("", "0")].into_iter().chain(key).chain([text("", formatting::format_compact(max_lag))]),
    );
    let class = if map.bands.len() > MAX_LABELLED_BANDS { "chart heat dense" } else { "chart heat" };
    let body = block("chart-body", [labels(map, worst), surface]);
    view! { <figure class=class><figcaption><h3>"Lag by partition"</h3> {text("muted", note)} {key}</figcaption> {body}</figure> }.into_any()
}

/// The colour level of a lag. The square root makes the worst partition stand out and keeps moderate lag visible.
fn level(lag: i64, max_lag: i64) -> u32 {
    ((lag as f64 / max_lag.max(1) as f64).sqrt() * f64::from(LEVELS)).ceil() as u32
}

/// Draws one band. Adjacent cells of the same colour become one rectangle.
fn band_cells(map: &HeatMap, row: usize, band: &HeatMapRow, max_lag: i64, window: Window) -> Vec<AnyView> {
    let levels: Vec<_> = (0..)
        .zip(&band.lags)
        .map(|(column, lag)| (map.from + column * map.step_ms, lag.map(|lag| level(lag, max_lag))))
        .collect();
    let height = 1.0 / map.bands.len() as f64;
    let runs = levels.chunk_by(|previous, next| previous.1 == next.1).filter_map(|run| {
        let (from, level) = run[0];
        let to = run[run.len() - 1].0 + map.step_ms;
        let class = format!("heat-{}", level?);
        let x = window.percent(from);
        let width = window.percent_between(from, to);
        Some(
            view! { <rect class=class x=x width=width y=percent(row as f64 * height) height=percent(height * 0.9) /> }
                .into_any(),
        )
    });
    runs.collect()
}

fn labels(map: &HeatMap, worst: Option<&HeatMapRow>) -> AnyView {
    let navigator = Navigator::get();
    let one_topic = map.bands.iter().all(|band| band.topic == map.bands[0].topic);
    let label = |band: &HeatMapRow| {
        let is_worst = worst.is_some_and(|worst| std::ptr::eq(worst, band));
        let caption = if one_topic { band.partition.to_string() } else { format!("{} {}", band.topic, band.partition) };
        let href =
            navigator.link_with_query(navigator.params().with("topic", &band.topic).with("partition", band.partition));
        match is_worst {
            true => view! { <span class="worst"><a href=href data-noscroll="" title="Chart this partition">{caption}</a></span> }.into_any(),
            false => view! { <span><bdi>{(map.bands.len() <= MAX_LABELLED_BANDS).then_some(caption)}</bdi></span> }.into_any(),
        }
    };
    block("bands", map.bands.iter().map(label))
}
