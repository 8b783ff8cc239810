//! Commit times and metadata, for whoever shows a group.

use std::sync::{Arc, Mutex};

use tidemark_types::{Committer, Group, Millis, Name};

use super::GroupLedger;
use crate::follower::Followed;
use crate::lock;

/// A view of the followed `__consumer_offsets`. Reading it never waits for Kafka.
#[derive(Clone, Default)]
pub struct CommitLog(pub(crate) Arc<Mutex<Followed<GroupLedger>>>);

impl CommitLog {
    /// Those of `groups` that commit, busiest first; `None` while the follower is behind.
    pub fn committers<'a>(&self, groups: impl Iterator<Item = &'a Name>, now: Millis) -> Option<Vec<Committer>> {
        let followed = lock(&self.0);
        let ledger = followed.if_all_current()?;
        let committer =
            |name: &Name| Some(Committer { name: name.clone(), commit_rate: ledger.group(name)?.commit_rate(now) });
        let mut committers: Vec<_> = groups.filter_map(committer).filter(|group| group.commit_rate > 0.0).collect();
        committers.sort_by(|one, other| other.commit_rate.total_cmp(&one.commit_rate));
        Some(committers)
    }

    /// Adds nothing while the follower is behind, since an old commit would pass for the last one.
    pub fn annotate(&self, group: &mut Group) {
        let followed = lock(&self.0);
        let ledger = group.summary.offsets_partition.and_then(|partition| followed.if_current(partition));
        let Some(logged) = ledger.and_then(|ledger| ledger.group(&group.summary.name)) else { return };
        for partition in &mut group.partitions {
            if let Some(commit) = logged.last_commit(&partition.topic, partition.partition) {
                partition.last_commit_at = Some(commit.at);
                partition.commit_metadata = commit.metadata.clone();
            }
        }
        let shown = |topic: &str| group.summary.topics.iter().any(|shown| &**shown == topic);
        group.recent_commits = logged.recent.iter().filter(|commit| shown(&commit.topic)).cloned().collect();
    }
}
