//! Draws with plotters. The SVG holds numbers only, so it is safe to insert as markup.

use plotters::prelude::*;

use super::axes::{INTERVALS, Scale, Window};
use super::lines::Line;

const SIZE: (u32, u32) = (2_000, 1_000);
/// plotters cannot set CSS classes, so the style sheet selects on colours.
/// This one is the grid, and `#0000NN` is series NN.
const GRID: RGBColor = RGBColor(1, 0, 0);

/// Each line is drawn against its own scale.
pub fn lines(lines: &[(&Line, Scale)], window: Window, with_grid: bool) -> String {
    let mut svg = String::new();
    if draw(&mut svg, lines, window, with_grid).is_err() {
        svg.clear();
    }
    svg.replacen("<svg ", r#"<svg preserveAspectRatio="none" aria-hidden="true" "#, 1)
}

fn draw(
    svg: &mut String,
    lines: &[(&Line, Scale)],
    window: Window,
    with_grid: bool,
) -> Result<(), Box<dyn std::error::Error>> {
    let canvas = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    let mut chart = ChartBuilder::on(&canvas).build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
    for height in (0..=INTERVALS).filter(|_| with_grid).map(|index| index as f64 / INTERVALS as f64) {
        chart.draw_series(LineSeries::new([(0.0, height), (1.0, height)], GRID))?;
    }
    for (line, scale) in lines.iter().rev() {
        for run in &line.runs {
            let mut path: Vec<_> = run
                .iter()
                .filter(|(at, _)| window.contains(*at))
                .map(|(at, value)| (window.fraction(*at), scale.fraction(*value)))
                .collect();
            // A single point becomes a line of zero length, which the round line cap draws as a dot.
            if let [only_point] = path[..] {
                path.push(only_point);
            }
            chart.draw_series(LineSeries::new(path, RGBColor(0, 0, line.colour)))?;
        }
    }
    Ok(canvas.present()?)
}
