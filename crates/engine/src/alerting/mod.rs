//! Evaluates the alert rules and delivers the notifications.
//!
//! The state in memory is the authority, and the store holds a copy. So a failing store stops no notification.

mod delivery;
mod lifecycle;
mod listing;
mod manager;
mod outbox;
mod replicas;
mod saving;
mod silences;
mod state;
mod timers;

pub use self::listing::matches_query;
pub use self::manager::AlertManager;
