//! Tidemark's rules, as pure functions. No clock, I/O or async: every time is passed in.
//!
//! An [`Observation`] is what one poll read. A [`Judge`] turns observations into [`Snapshot`]s. The same
//! observations always give the same verdicts, whether they come from Kafka or from the store.

pub mod access;
pub mod alerts;
pub mod changes;
mod events;
pub mod heat;
pub mod history;
pub mod import;
mod judge;
mod observation;
mod packed;
mod rules;
pub mod sharing;
mod snapshot;
mod steady;
mod thresholds;
mod throttle;
pub mod views;

pub use events::events_between;
pub use judge::{
    Judge, PartitionFigures, PastVerdict, ProbeRequest, TotalsBuilder, lag, past_group, state as judge_state,
};
pub use observation::*;
pub use packed::PackedGroup;
pub use rules::*;
pub use snapshot::*;
pub use steady::SteadyClock;
pub use thresholds::{Goal, Standing, Thresholds};
pub use throttle::Throttle;
