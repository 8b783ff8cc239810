//! The driver of the alert machine: gives it inputs, performs its effects, and feeds their outcomes back.
//!
//! It makes no decisions. Those are in `tidemark_core::alert_machine`, where the simulation tests them.

mod lifecycle;
mod listing;
mod manager;
mod requests;
mod sending;
mod storage;

pub use self::listing::matches_query;
pub use self::manager::{AlertManager, AlertManagerOptions};
