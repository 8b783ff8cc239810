//! Spreads occasional requests over polls.

use tidemark_core::offsets_partition;

/// True at one poll in every `period`. It hashes the name, so adding or removing other names does not move its turn.
pub fn is_due(name: &str, poll: usize, period: usize) -> bool {
    offsets_partition(name, period as u32) == Some((poll % period) as i32)
}
