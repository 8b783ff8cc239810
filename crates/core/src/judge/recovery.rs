//! Gives a consumer a grace period after an outage, because it cannot commit while the cluster is down.

use tidemark_types::{MINUTE, Millis};

const GRACE: Millis = MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recovery {
    pub unknown_partitions: u32,
    pub began_at: Option<Millis>,
}

impl Recovery {
    /// Returns whether a grace period is running, in which healthy partitions stay healthy. Grace periods cannot
    /// follow each other directly, or a cluster that fails every minute would hide a dead consumer forever.
    pub(super) fn observe(
        &mut self,
        now: Millis,
        after_gap: bool,
        unknown_partitions: u32,
        stall_after: Millis,
    ) -> bool {
        let grace = GRACE.min(stall_after);
        let unknown_before = std::mem::replace(&mut self.unknown_partitions, unknown_partitions);
        if (after_gap || unknown_partitions < unknown_before)
            && self.began_at.is_none_or(|began_at| now - began_at >= 2 * grace)
        {
            self.began_at = Some(now);
        }
        self.began_at.is_some_and(|began_at| now - began_at < grace)
    }
}
