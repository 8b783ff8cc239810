//! Kafka's internal topics: their records, and the state that the records add up to.

mod commit_log;
mod group_ledger;
mod group_records;
mod share_ledger;
#[cfg(test)]
mod tests;

pub use self::commit_log::{CommitLog, NodeTimes};
pub use self::group_ledger::{GroupLedger, LedgerGroup};
pub use self::share_ledger::ShareLedger;
use crate::wire::Wire;

/// The state of a compacted internal topic.
pub trait Ledger: Default + Send + 'static {
    const TOPIC: &'static str;

    /// Returns false for a record of an unknown version, or a malformed one, which changes nothing.
    fn apply(&mut self, key: &[u8], value: Option<&[u8]>) -> bool;
}

/// Reads a value whose only known version is 0, a flexible one. A tombstone gives `Some(None)`.
fn version_zero<'a, T>(value: Option<&'a [u8]>, read: impl FnOnce(&mut Wire<'a>) -> Option<T>) -> Option<Option<T>> {
    let Some(value) = value else { return Some(None) };
    let mut wire = Wire::new(value).flexible(true);
    wire.i16().filter(|version| *version == 0).and_then(|_| read(&mut wire)).map(Some)
}
