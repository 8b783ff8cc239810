//! Charts. plotters draws the lines on a canvas that stretches to any width; the labels, the crosshair and the marks
//! are elements placed in percent, so that nothing is measured and server and browser draw the same.

mod axes;
mod chart;
mod crosshair;
pub mod heat;
pub mod lines;
mod plot;
pub mod range;
pub mod sparkline;

pub use self::chart::Chart;
pub use self::crosshair::Crosshair;
