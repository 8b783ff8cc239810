//! Tidemark's figures in the formats of other programs. Each adapter is a pure function of snapshots.
//!
//! An adapter keeps the names and the structure of the program that it imitates. It does not copy a defect that gives
//! a wrong number: an unknown or stale figure is left out or refused, never sent as 0 or -1.

pub mod burrow;
pub mod metrics;
mod names;
pub mod offset_monitor;
mod window;

pub use names::{group_names, topic_names};
pub use window::CommitWindows;
