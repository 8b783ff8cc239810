//! The store against real SQLite files.

mod backtests;
mod charts;
mod files;
mod recorder;
mod restarts;
mod world;
