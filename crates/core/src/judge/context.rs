//! The values that all partitions of a group share at one poll.

use tidemark_types::Millis;

use super::status::LagThresholds;

#[derive(Clone, Copy, Debug)]
pub struct PollContext {
    pub now: Millis,
    /// The last poll before this one that could read the group.
    pub previous_at: Option<Millis>,
    /// The first poll that saw the group.
    pub watched_since: Millis,
    pub refresh: Millis,
    /// Two polls further apart than this have a gap between them.
    pub max_poll_gap: Millis,
    pub rate_window: Millis,
    /// How long records usually wait for the group's next commit while it is healthy.
    pub commit_interval: Millis,
    pub thresholds: LagThresholds,
    pub allowed_lag: i64,
    pub expected_delay: Millis,
    /// See [`crate::JudgeRules::trusts_timestamps`].
    pub trusts_timestamps: bool,
    /// Also true while the members cannot be read. In both cases, a missing owner may not have left.
    pub rebalancing: bool,
    /// The group or one of its partitions has just become readable again.
    pub recovering: bool,
    pub membership: MembershipContext,
}

#[derive(Clone, Copy, Debug)]
pub struct MembershipContext {
    /// The group gets its partitions from Kafka, so it cannot read without members.
    pub is_expected: bool,
    /// Members are expected, two polls in a row saw none, and `__consumer_offsets` cannot say what happened between.
    pub was_empty_at_both_polls: bool,
    /// The group has had members for so long that its commits are theirs.
    pub has_settled_members: bool,
}
