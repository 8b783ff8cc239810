use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Certainty, Owner, Pace, Partition, Status};

// History stores these two enums by position: add variants at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GroupType {
    Classic,
    Consumer,
    Streams,
    Share,
    /// An old consumer, which keeps its offsets in ZooKeeper.
    Zookeeper,
    /// A Storm spout, likewise.
    Storm,
}

impl GroupType {
    pub fn label(self) -> &'static str {
        match self {
            GroupType::Classic => "classic",
            GroupType::Consumer => "consumer",
            GroupType::Streams => "streams",
            GroupType::Share => "share",
            GroupType::Zookeeper => "zookeeper",
            GroupType::Storm => "storm",
        }
    }

    pub fn is_kept_in_zookeeper(self) -> bool {
        matches!(self, GroupType::Zookeeper | GroupType::Storm)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Unknown,
    Empty,
    Stable,
    PreparingRebalance,
    CompletingRebalance,
    Reconciling,
}

impl GroupState {
    pub fn is_rebalancing(self) -> bool {
        matches!(self, GroupState::PreparingRebalance | GroupState::CompletingRebalance | GroupState::Reconciling)
    }

    pub fn label(self) -> &'static str {
        match self {
            GroupState::Unknown => "unknown",
            GroupState::Empty => "empty",
            GroupState::Stable => "stable",
            GroupState::PreparingRebalance => "preparing rebalance",
            GroupState::CompletingRebalance => "completing rebalance",
            GroupState::Reconciling => "reconciling",
        }
    }
}

/// A group's verdict and totals. Totals leave out abandoned partitions and those with no commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GroupSummary {
    pub name: Arc<str>,
    #[serde(rename = "type")]
    pub kind: GroupType,
    pub state: GroupState,
    pub status: Status,
    /// When the status began.
    pub since: Option<i64>,
    pub reason: String,
    /// The figures are those of `as_of`, not of now.
    pub stale: bool,
    /// When the figures were read, if they are stale or of the past.
    pub as_of: Option<i64>,
    /// Why there is no current reading.
    pub error: Option<Arc<str>>,
    /// No member and no sign of life for a long time.
    pub dormant: bool,
    /// Has members, or has committed lately.
    pub active: bool,
    /// It had lag and no member when Tidemark first ran, and has shown no life since.
    pub found_dead: bool,
    /// Its lag has just fallen, or no record has waited longer than is ordinary for it.
    pub draining: bool,
    #[serde(flatten)]
    pub totals: Totals,
    /// Null where the members cannot be seen.
    pub member_count: Option<u32>,
    pub team: Option<Arc<str>>,
    pub topics: Vec<Arc<str>>,
    /// The broker that coordinates the group.
    pub coordinator: Option<i32>,
    /// The partition of `__consumer_offsets` that holds the group.
    pub offsets_partition: Option<i32>,
}

impl GroupSummary {
    /// A dormant group keeps its status, and is nobody's trouble.
    pub fn is_troubled(&self) -> bool {
        self.status.is_trouble() && !self.dormant
    }
}

impl Totals {
    /// Partitions that may hold lag which is not in the sum.
    pub fn uncounted_partitions(&self) -> u32 {
        self.unknown_partitions + self.uncommitted_partitions
    }

    /// `None` if a partition is unknown, since a sum over the rest would pass for the whole.
    pub fn whole(&self) -> Option<&Self> {
        (self.unknown_partitions == 0).then_some(self)
    }
}

/// Sums over some partitions. With `unknown_partitions` above 0 they are lower bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    pub committed: Option<i64>,
    pub end: Option<i64>,
    pub lag: Option<i64>,
    pub expired: Option<i64>,
    pub backlog: Option<i64>,
    /// Whether `backlog` is a count rather than an upper bound.
    pub exact: bool,
    /// The highest time lag.
    pub time_lag_ms: Option<i64>,
    pub time_lag_certainty: Option<Certainty>,
    #[serde(flatten)]
    pub pace: Pace,
    pub partition_count: u32,
    /// Those that are in the sums.
    pub summed_partitions: u32,
    pub unknown_partitions: u32,
    /// Those that hold records and have no commit, and so no lag. Not kept for a list of the past.
    pub uncommitted_partitions: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Group {
    #[serde(flatten)]
    pub summary: GroupSummary,
    /// `consumer`, or what else uses the group, such as `connect`.
    pub protocol_type: Arc<str>,
    /// Rises with each rebalance; known only while `__consumer_offsets` is followed.
    pub generation: Option<i32>,
    pub assignor: Option<Arc<str>>,
    pub members: Vec<Member>,
    pub topic_totals: Vec<TopicTotals>,
    /// In order of topic, then partition.
    pub partitions: Vec<Partition>,
    /// Newest first; known only while `__consumer_offsets` is followed.
    pub recent_commits: Vec<Commit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TopicTotals {
    pub topic: Arc<str>,
    /// The worst status among its partitions.
    pub status: Status,
    /// Whether a member holds one of its partitions.
    pub owned: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Member {
    #[serde(flatten)]
    pub identity: Arc<Owner>,
    /// How many partitions it holds.
    pub partitions: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Commit {
    pub at: i64,
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub metadata: Option<Arc<str>>,
}
