//! A consumer cannot commit while its cluster is away, so it gets a moment to do so once the cluster is back.

use serde::{Deserialize, Serialize};
use tidemark_types::{MINUTE, Millis};

const GRACE: Millis = MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    unknown_partitions: u32,
    began: Option<Millis>,
}

impl Recovery {
    /// Returns whether a partition that was healthy is to stay so. One grace cannot follow on another, or a cluster
    /// that fails every minute would hide a dead consumer for good.
    pub fn observe(&mut self, now: Millis, after_gap: bool, unknown_partitions: u32, stall_after: Millis) -> bool {
        let (grace, before) =
            (GRACE.min(stall_after), std::mem::replace(&mut self.unknown_partitions, unknown_partitions));
        if (after_gap || unknown_partitions < before) && self.began.is_none_or(|began| now - began >= 2 * grace) {
            self.began = Some(now);
        }
        self.began.is_some_and(|began| now - began < grace)
    }
}
