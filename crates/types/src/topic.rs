use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{History, Status, Totals};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct TopicsQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    /// Text that the name contains, in any case.
    pub q: Option<String>,
    /// Busiest first, rather than by name.
    pub by_rate: bool,
    pub offset: u32,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Topics {
    pub topics: Vec<TopicSummary>,
    /// How many match, on all pages.
    pub total: u32,
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TopicSummary {
    pub name: Arc<str>,
    pub partition_count: u32,
    /// Offsets written a second.
    pub produce_rate: Option<f64>,
    /// `end - start`, summed.
    pub retained: Option<i64>,
    pub under_replicated: u32,
    pub leaderless: u32,
    pub active_groups: u32,
    pub inactive_groups: u32,
    /// The worst status among the groups that read it and are not dormant.
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct TopicQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub name: String,
    /// Of the partitions.
    #[serde(default)]
    pub offset: u32,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TopicDetail {
    #[serde(flatten)]
    pub summary: TopicSummary,
    pub stale: bool,
    /// Active ones first, then worst first.
    pub groups: Vec<TopicReader>,
    pub partitions: Vec<PartitionPlace>,
}

/// One group's part in a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TopicReader {
    pub name: Arc<str>,
    pub status: Status,
    /// A member holds one of the topic's partitions, or the group assigns its own and has committed lately.
    pub active: bool,
    pub dormant: bool,
    /// The figures are those of an earlier poll.
    pub stale: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

/// A partition's log, and the brokers that hold it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PartitionPlace {
    pub topic: Arc<str>,
    pub partition: i32,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub produce_rate: Option<f64>,
    pub error: Option<Arc<str>>,
    pub leader: Option<i32>,
    pub preferred_leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
    pub out_of_sync: Vec<i32>,
    /// Replicas on brokers that the cluster does not list.
    pub offline: Vec<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct TopicHistoryQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub name: String,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// In milliseconds; default an hour.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
    /// The most points in each curve. Default 1,000, which is also the most.
    pub points: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TopicHistory {
    /// Its points have only `end`, summed over the partitions.
    pub produced: History,
    /// The first 100 of the topic's groups.
    pub groups: Vec<ReaderHistory>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReaderHistory {
    pub name: Arc<str>,
    #[serde(flatten)]
    pub history: History,
}
