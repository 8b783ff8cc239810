//! Tidemark's figures in other programs' shapes. Each adapter is a pure view of snapshots.
//!
//! They keep their originals' names and shapes, but not a defect that gives a wrong number: what is unknown or stale
//! is left out or refused, never sent as 0 or -1.

pub mod burrow;
pub mod metrics;
mod names;
pub mod offset_monitor;
mod window;

pub use names::{group_names, topic_names};
pub use window::Windows;
