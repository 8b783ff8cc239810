//! Commit times and metadata, for the pages and commands that show a group.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use tidemark_types::{Committer, Group, Millis, Name};

use super::follower_state::FollowerState;
use super::offsets_table::OffsetsTable;
use crate::lock;

/// For each group in ZooKeeper, when each partition's node was created and last written.
pub type NodeTimes = HashMap<Name, BTreeMap<(Name, i32), [Millis; 2]>>;

/// What the follower has read from `__consumer_offsets`, and what the last poll read from ZooKeeper. Clones share the
/// data, and reading it sends no request.
#[derive(Clone, Default)]
pub struct CommitTimes {
    pub(crate) follower_state: Arc<Mutex<FollowerState<OffsetsTable>>>,
    pub(crate) node_times: Arc<Mutex<NodeTimes>>,
}

impl CommitTimes {
    /// The `groups` that are committing, highest rate first; `None` while the follower is behind.
    pub fn committers<'a>(&self, groups: impl Iterator<Item = &'a Name>, now: Millis) -> Option<Vec<Committer>> {
        let follower_state = lock(&self.follower_state);
        let table = follower_state.table_if_all_current()?;
        let committer =
            |name: &Name| Some(Committer { name: name.clone(), commit_rate: table.group(name)?.commit_rate(now) });
        let mut committers: Vec<_> = groups.filter_map(committer).filter(|group| group.commit_rate > 0.0).collect();
        committers.sort_by(|a, b| b.commit_rate.total_cmp(&a.commit_rate));
        Some(committers)
    }

    /// `None` unless the group stores its offsets in ZooKeeper. Kafka does not record this time.
    pub fn first_commit_at(&self, group: &str, topic: &Name, partition: i32) -> Option<Millis> {
        Some(lock(&self.node_times).get(group)?.get(&(topic.clone(), partition))?[0])
    }

    /// Adds the times and metadata of its commits to `group`.
    pub fn annotate(&self, group: &mut Group) {
        if group.summary.kind.is_in_zookeeper() { self.add_node_times(group) } else { self.add_commits(group) }
    }

    fn add_node_times(&self, group: &mut Group) {
        let node_times = lock(&self.node_times);
        let Some(times) = node_times.get(&group.summary.name) else { return };
        for partition in &mut group.partitions {
            partition.last_commit_at = times.get(&(partition.topic.clone(), partition.partition)).map(|[_, at]| *at);
        }
    }

    /// Adds nothing while the follower is behind, because an old commit would look like the latest.
    fn add_commits(&self, group: &mut Group) {
        let follower_state = lock(&self.follower_state);
        let Some(entry) = follower_state.group_if_current(&group.summary.name) else { return };
        group.summary.offsets_partition = Some(entry.offsets_partition);
        for partition in &mut group.partitions {
            if let Some(commit) = entry.last_commit(&partition.topic, partition.partition) {
                partition.last_commit_at = Some(commit.at);
                partition.commit_metadata = commit.to_commit().metadata;
            }
        }
        let is_shown = |topic: &str| group.summary.topics.iter().any(|name| &**name == topic);
        group.recent_commits =
            entry.recent.iter().map(|commit| commit.to_commit()).filter(|commit| is_shown(&commit.topic)).collect();
    }
}
