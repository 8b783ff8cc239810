//! Questions to a Kafka cluster, through librdkafka. Its types, and all `unsafe`, stay in this crate.
//!
//! Nothing here creates a topic or joins a group, and only the [`Editor`] commits. Every call blocks.

mod assignment;
mod client;
mod collector;
mod connection;
mod diagnosis;
mod fault;
mod ffi;
mod follower;
mod internal;
mod listener;
mod prober;
mod runtime;
mod security;
mod wire;
mod zookeeper;

pub use collector::{Collector, CollectorSettings, Editor};
pub use connection::{Bootstrap, Connection};
pub use diagnosis::{Checkup, Finding, Step, checkup};
pub use ffi::limit_arenas;
pub use internal::CommitLog;
pub use security::{Profile, Security, parse_anything};
pub use zookeeper::ZooKeeper;

/// Gives the time in epoch milliseconds.
pub type Clock = fn() -> tidemark_types::Millis;

/// Runs every decoder of bytes from Kafka on one key and value, for fuzzers.
pub fn decode_anything(key: &[u8], value: Option<&[u8]>) {
    use internal::Ledger;

    internal::GroupLedger::default().apply(key, value);
    internal::ShareLedger::default().apply(key, value);
    assignment::decode(value.unwrap_or(key));
}

/// The data behind these locks is whole after every statement, so a panic elsewhere need not spread.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
