//! What a replica knew about the leases at its last renewal.

use tidemark_store::Fence;
use tidemark_types::Millis;

#[derive(Default)]
pub struct LeaseState {
    /// One for each lease that this replica holds.
    pub fences: Vec<Fence>,
    /// Until this uptime, no other replica can have taken the leases.
    pub valid_until: Millis,
    pub is_only_replica: bool,
    /// Another replica has different clusters in its settings.
    pub has_mismatched_replica: bool,
}
