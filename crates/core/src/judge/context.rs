//! The values that all partitions of a group share at one poll.

use std::collections::BTreeMap;

use tidemark_types::{Millis, Name};

use super::status::LagThresholds;
use super::topic::TopicState;

#[derive(Clone, Copy, Debug)]
pub struct PollContext {
    pub now: Millis,
    /// Two polls further apart than this have a gap between them.
    pub max_poll_gap: Millis,
    pub rate_window: Millis,
    pub thresholds: LagThresholds,
    pub allowed_lag: i64,
    /// Also true while the members cannot be read. In both cases, a missing owner may not have left.
    pub rebalancing: bool,
    /// The group or one of its partitions has just become readable again.
    pub recovering: bool,
}

/// What the reason for a group's status is built from, besides the group's own figures.
pub struct GroupReasonContext<'a> {
    pub poll: PollContext,
    pub recent_rebalances: usize,
    pub topics: &'a BTreeMap<Name, TopicState>,
}
