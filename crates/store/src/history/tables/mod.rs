//! The SQL for the history tables that both `write` and `read` use. Each table has one file.

pub mod clusters;
pub mod events;
pub mod rollups;
pub mod segments;
pub mod series;
