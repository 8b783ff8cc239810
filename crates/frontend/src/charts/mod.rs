//! Charts.
//!
//! plotters draws the lines on a canvas that stretches to any width. The labels, the crosshair and the marks are
//! elements positioned in percent. Nothing is measured, so the server and the browser draw the same chart.

mod axes;
mod chart;
mod crosshair;
pub mod heat;
pub mod lines;
mod plot;
pub mod range;
mod readout;
pub mod sparkline;

pub use self::chart::Chart;
pub use self::crosshair::Crosshair;
pub use self::readout::readout;
