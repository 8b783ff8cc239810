//! A group whose offsets are stored in ZooKeeper.

use std::collections::BTreeMap;

use tidemark_core::{Fault, Offset};
use tidemark_types::{GroupType, Millis, Name};

pub struct KeptGroup {
    pub name: String,
    pub kind: GroupType,
    pub content: Result<Content, Fault>,
}

#[derive(Default)]
pub struct Content {
    /// The ids of the registered consumers, including those that own no partition.
    pub registered: Vec<String>,
    /// By topic and partition.
    pub places: BTreeMap<(Name, i32), Place>,
}

#[derive(Default)]
pub struct Place {
    pub committed: Option<Offset>,
    pub owner: Option<String>,
    /// When the offset's node was created, and when it was last written.
    pub times: Option<[Millis; 2]>,
}
