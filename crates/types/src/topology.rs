//! A cluster's brokers, and which groups read which topics.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{PartitionDetail, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct ClusterQuery {
    /// Optional when there is only one cluster.
    pub cluster: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClusterDetail {
    pub name: Arc<str>,
    pub id: Option<Arc<str>>,
    pub stale: bool,
    /// The broker that the cluster consistently reports as its controller. Null with KRaft, which reports a random one.
    pub controller: Option<i32>,
    /// The brokers that the cluster lists, and offline brokers that still have replicas.
    pub brokers: Vec<BrokerLoad>,
    pub topic_count: u32,
    pub partition_count: u32,
    pub under_replicated: u32,
    pub leaderless: u32,
    /// The first 100 partitions that are leaderless or under-replicated, leaderless first.
    pub unhealthy: Vec<PartitionDetail>,
    /// Null if Tidemark cannot see `__consumer_offsets`.
    pub offsets_topic: Option<OffsetsTopic>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BrokerLoad {
    pub id: i32,
    /// `host:port`. Null if the broker is offline.
    pub address: Option<String>,
    pub leaders: u32,
    pub replicas: u32,
    pub out_of_sync: u32,
    pub coordinated_groups: u32,
    /// How many of the coordinated groups are in trouble.
    pub troubled_groups: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OffsetsTopic {
    pub partition_count: u32,
    pub under_replicated: u32,
    pub leaderless: u32,
    pub write_rate: Option<f64>,
    /// The groups that committed most often in about the last minute. Null unless Tidemark follows the topic.
    pub busiest_groups: Option<Vec<Committer>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Committer {
    pub name: Arc<str>,
    /// Partition commits per second.
    pub commit_rate: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct FlowsQuery {
    /// Optional when there is only one cluster.
    pub cluster: Option<String>,
    /// Only flows whose topic name or group name contains this text, ignoring case.
    pub q: Option<String>,
    /// Only groups in trouble.
    pub trouble: bool,
    pub offset: u32,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Flows {
    /// Grouped by topic. The topic whose group has the worst status comes first.
    pub flows: Vec<Flow>,
    /// How many flows match, before `offset` and `limit` are applied.
    pub total: u32,
}

/// A group that reads a topic, or should read it: the group is active or in trouble in that topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Flow {
    pub topic: Arc<str>,
    pub group: Arc<str>,
    pub status: Status,
}
