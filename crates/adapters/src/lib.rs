//! Tidemark's figures in other programs' shapes. Each adapter is a pure view of snapshots, and knows no other.
//!
//! They keep their originals' names and shapes, but not a defect that gives a wrong number: what is unknown or stale
//! is left out or refused, never sent as 0 or -1.

pub mod burrow;
pub mod metrics;
pub mod offset_monitor;
mod window;

pub use window::Windows;
