//! Commit times and metadata, for whoever shows a group.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use tidemark_types::{Committer, Group, Millis, Name};

use super::GroupLedger;
use crate::follower::Followed;
use crate::lock;

/// For each group in ZooKeeper, when each partition's node was made and last written.
pub type NodeTimes = HashMap<Name, BTreeMap<(Name, i32), [Millis; 2]>>;

/// A view of the followed `__consumer_offsets`, and of ZooKeeper at the last poll. Reading it waits for neither.
#[derive(Clone, Default)]
pub struct CommitLog {
    pub(crate) followed: Arc<Mutex<Followed<GroupLedger>>>,
    pub(crate) nodes: Arc<Mutex<NodeTimes>>,
}

impl CommitLog {
    /// Those of `groups` that commit, busiest first; `None` while the follower is behind.
    pub fn committers<'a>(&self, groups: impl Iterator<Item = &'a Name>, now: Millis) -> Option<Vec<Committer>> {
        let followed = lock(&self.followed);
        let ledger = followed.if_all_current()?;
        let committer =
            |name: &Name| Some(Committer { name: name.clone(), commit_rate: ledger.group(name)?.commit_rate(now) });
        let mut committers: Vec<_> = groups.filter_map(committer).filter(|group| group.commit_rate > 0.0).collect();
        committers.sort_by(|one, other| other.commit_rate.total_cmp(&one.commit_rate));
        Some(committers)
    }

    /// Only ZooKeeper knows it.
    pub fn first_commit_at(&self, group: &str, topic: &Name, partition: i32) -> Option<Millis> {
        Some(lock(&self.nodes).get(group)?.get(&(topic.clone(), partition))?[0])
    }

    pub fn annotate(&self, group: &mut Group) {
        if group.summary.kind.is_kept_in_zookeeper() { self.add_node_times(group) } else { self.add_commits(group) }
    }

    fn add_node_times(&self, group: &mut Group) {
        let nodes = lock(&self.nodes);
        let Some(times) = nodes.get(&group.summary.name) else { return };
        for partition in &mut group.partitions {
            partition.last_commit_at = times.get(&(partition.topic.clone(), partition.partition)).map(|[_, at]| *at);
        }
    }

    /// Adds nothing while the follower is behind, since an old commit would pass for the last one.
    fn add_commits(&self, group: &mut Group) {
        let followed = lock(&self.followed);
        let ledger = group.summary.offsets_partition.and_then(|partition| followed.if_current(partition));
        let Some(logged) = ledger.and_then(|ledger| ledger.group(&group.summary.name)) else { return };
        for partition in &mut group.partitions {
            if let Some(commit) = logged.last_commit(&partition.topic, partition.partition) {
                partition.last_commit_at = Some(commit.at);
                partition.commit_metadata = commit.shown().metadata;
            }
        }
        let shown = |topic: &str| group.summary.topics.iter().any(|shown| &**shown == topic);
        group.recent_commits =
            logged.recent.iter().map(|commit| commit.shown()).filter(|commit| shown(&commit.topic)).collect();
    }
}
