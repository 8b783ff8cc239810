//! Finds the commits in `__consumer_offsets` that do not come from reading on: resets, and the first after a deletion.
//!
//! Only the order of the records shows these. A poll may see neither the empty group nor the missing commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tidemark_core::{CommitJump, Offset};
use tidemark_types::{Millis, Name};

/// The judge remembers a deletion that a poll has seen. So these need only last from one poll to the next.
const DELETIONS_PER_GENERATION: usize = 5_000;

/// A group, a topic and a partition.
type CommitKey = (String, String, i32);

/// The offsets of the commits that were deleted last.
#[derive(Default)]
pub struct RecentDeletions {
    newer: HashMap<CommitKey, Offset>,
    older: HashMap<CommitKey, Offset>,
}

impl RecentDeletions {
    pub fn insert(&mut self, group: &str, topic: &str, partition: i32, offset: Offset) {
        if self.newer.len() >= DELETIONS_PER_GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert((group.to_owned(), topic.to_owned(), partition), offset);
    }

    pub fn take(&mut self, group: &str, topic: &str, partition: i32) -> Option<Offset> {
        let key = (group.to_owned(), topic.to_owned(), partition);
        self.newer.remove(&key).or(self.older.remove(&key))
    }
}

/// A commit, with what came before it.
pub struct CommitMove {
    pub at: Millis,
    pub from: Offset,
    pub to: Offset,
    /// `from` had been deleted.
    pub was_deleted: bool,
    /// The group gets its partitions from Kafka, and has no members.
    pub has_no_members: bool,
}

/// The last jump in each partition of one group.
#[derive(Default)]
pub struct CommitJumps(BTreeMap<(Name, i32), Arc<CommitJump>>);

impl CommitJumps {
    pub fn observe(&mut self, topic: &Name, partition: i32, step: CommitMove) {
        let CommitMove { at, from, to, was_deleted, has_no_members } = step;
        if to < from {
            self.0.remove(&(topic.clone(), partition));
        } else if to > from && (has_no_members || was_deleted) {
            // Several resets between two polls are one jump.
            let earlier =
                self.get(topic, partition).filter(|jump| jump.to == from && !jump.was_deleted && has_no_members);
            let from = earlier.map_or(from, |earlier| earlier.from);
            self.0.insert(
                (topic.clone(), partition),
                Arc::new(CommitJump { at, from, to, was_deleted: !has_no_members }),
            );
        }
    }

    pub fn get(&self, topic: &Name, partition: i32) -> Option<&Arc<CommitJump>> {
        if self.0.is_empty() { None } else { self.0.get(&(topic.clone(), partition)) }
    }
}
