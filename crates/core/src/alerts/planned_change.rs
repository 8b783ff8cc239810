//! The changes that users make to a group through Tidemark. They need no notification of what they did themselves.

use std::collections::BTreeSet;

use tidemark_types::{Millis, Name};

use crate::Offset;

/// A topic, a partition and the commit that is written there.
pub type PlannedCommit = (Name, i32, Offset);

#[derive(Clone, Debug, Default)]
pub struct PlannedChange {
    until: Millis,
    commits: BTreeSet<PlannedCommit>,
}

impl PlannedChange {
    pub fn add(&mut self, until: Millis, commits: &[PlannedCommit]) {
        self.until = self.until.max(until);
        self.commits.extend(commits.iter().cloned());
    }

    pub fn expire(&mut self, now: Millis) {
        if !self.is_active(now) {
            self.commits.clear();
        }
    }

    /// While a change is active, the group may vanish without an alert.
    pub fn is_active(&self, now: Millis) -> bool {
        now < self.until
    }

    pub fn writes(&self, topic: &Name, partition: i32, commit: Offset, now: Millis) -> bool {
        self.is_active(now) && self.commits.contains(&(topic.clone(), partition, commit))
    }
}
