//! A group whose offsets are stored in ZooKeeper.

use std::collections::BTreeMap;

use tidemark_core::{ErrorText, Offset};
use tidemark_types::{GroupType, Millis, Name};

pub struct ZooKeeperGroup {
    pub name: String,
    pub kind: GroupType,
    pub content: Result<GroupNodes, ErrorText>,
}

#[derive(Default)]
pub struct GroupNodes {
    /// The ids of the registered consumers, including those that own no partition.
    pub registered: Vec<String>,
    /// By topic and partition.
    pub partitions: BTreeMap<(Name, i32), PartitionNodes>,
}

#[derive(Default)]
pub struct PartitionNodes {
    pub committed: Option<Offset>,
    pub owner: Option<String>,
    /// When the offset's node was created, and when it was last written.
    pub times: Option<[Millis; 2]>,
}
