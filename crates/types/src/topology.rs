//! A cluster's brokers, and who reads what.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{PartitionPlace, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct ClusterQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClusterDetail {
    pub name: Arc<str>,
    pub id: Option<Arc<str>>,
    pub stale: bool,
    /// The broker that is steadily named to clients as the controller. KRaft names one at random, which gives null.
    pub controller: Option<i32>,
    /// Those that the cluster lists, and those that it has lost but that still hold replicas.
    pub brokers: Vec<BrokerLoad>,
    pub topic_count: u32,
    pub partition_count: u32,
    pub under_replicated: u32,
    pub leaderless: u32,
    /// The first 100 partitions that are leaderless or under-replicated, leaderless first.
    pub unhealthy: Vec<PartitionPlace>,
    /// Null where the cluster hides `__consumer_offsets`.
    pub offsets_topic: Option<OffsetsTopic>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BrokerLoad {
    pub id: i32,
    /// `host:port`; null for a broker that is offline.
    pub address: Option<String>,
    pub leaders: u32,
    pub replicas: u32,
    pub out_of_sync: u32,
    pub coordinated_groups: u32,
    /// How many of those are in trouble.
    pub troubled_groups: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OffsetsTopic {
    pub partition_count: u32,
    pub under_replicated: u32,
    pub leaderless: u32,
    pub write_rate: Option<f64>,
    /// The groups that write most, over the last minute or so; null unless the topic is followed.
    pub busiest_groups: Option<Vec<Committer>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Committer {
    pub name: Arc<str>,
    /// Partition commits a second.
    pub commit_rate: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct FlowsQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    /// Text that the topic's or the group's name contains, in any case.
    pub q: Option<String>,
    /// Only groups in trouble.
    pub trouble: bool,
    pub offset: u32,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Flows {
    /// By topic, the topic with the worst reader first.
    pub flows: Vec<Flow>,
    /// How many match, on all pages.
    pub total: u32,
}

/// A group that reads a topic, or should: it is active there, or in trouble there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Flow {
    pub topic: Arc<str>,
    pub group: Arc<str>,
    pub status: Status,
}
