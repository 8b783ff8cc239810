//! The frozen records of the two small sections: the cluster, and the groups with a firing alert.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sections::Record;

/// The section has exactly one record.
#[derive(Serialize, Deserialize)]
pub struct ClusterRecord {
    pub has_judged: bool,
}

impl Record for ClusterRecord {
    const SECTION_ID: u16 = 1;
    const VERSION: u16 = 1;
    const SECTION_NAME: &'static str = "cluster";
}

#[derive(Serialize, Deserialize)]
pub struct FiringGroupRecord {
    pub name: Arc<str>,
}

impl Record for FiringGroupRecord {
    const SECTION_ID: u16 = 4;
    const VERSION: u16 = 1;
    const SECTION_NAME: &'static str = "firing groups";
}
