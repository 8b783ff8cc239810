//! A judged poll, and how its groups are marked when their figures are stale.

use std::collections::BTreeMap;
use std::sync::Arc;

use tidemark_types::{Event, Group, GroupSummary, Millis, Name, Status};

use crate::{Observation, PackedGroup};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub observation: Observation,
    /// A group that has not changed is shared with the previous snapshot.
    pub groups: BTreeMap<Name, Arc<PackedGroup>>,
    /// Offsets written per second, by topic and partition.
    pub produce_rates: BTreeMap<Name, Vec<Option<f64>>>,
    /// The `skip` events of this poll, in order of group. Finding them takes more than the previous snapshot.
    pub skips: Vec<Event>,
}

/// Why figures are not current.
#[derive(Clone, Debug, PartialEq)]
pub struct Staleness {
    /// When the figures were read, if ever.
    pub as_of: Option<Millis>,
    pub cause: Name,
}

impl Staleness {
    /// Keeps the figures, and replaces the verdict with `unknown`.
    pub fn apply_to_summary(&self, summary: &mut GroupSummary) {
        if !summary.stale {
            summary.as_of = self.as_of;
        }
        summary.stale = true;
        summary.status = Status::Unknown;
        summary.since = summary.as_of;
        summary.reason = self.cause.to_string();
        summary.error = Some(self.cause.clone());
    }

    pub fn apply_to_group(&self, group: &mut Group) {
        self.apply_to_summary(&mut group.summary);
        for topic in &mut group.topic_totals {
            topic.status = Status::Unknown;
        }
        for partition in group.partitions.iter_mut().filter(|partition| partition.status != Status::Abandoned) {
            partition.status = Status::Unknown;
            partition.since = group.summary.as_of;
            partition.reason = "no current reading".into();
            partition.error = Some(self.cause.clone());
        }
    }
}
