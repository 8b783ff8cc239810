//! Remembers commits that were deleted or that expired, to show what a group skips if it starts again at the end.

use std::collections::BTreeMap;

use tidemark_types::{DAY, Millis, Name};

use super::unread::UnreadRecords;
use crate::judge::topic::TopicState;

const REMEMBERED_FOR: Millis = 30 * DAY;
/// Bounds the memory that short-lived groups take.
const MAX_COMMITS: usize = 20_000;

/// The commits that one group has lost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeletedCommits {
    /// The poll that saw the last deletion.
    pub at: Millis,
    /// By topic and partition.
    pub commits: BTreeMap<(Name, i32), UnreadRecords>,
}

impl DeletedCommits {
    pub(in crate::judge) fn add(&mut self, topic: &Name, partition: i32, unread: Option<UnreadRecords>, now: Millis) {
        if let Some(unread) = unread {
            self.commits.insert((topic.clone(), partition), unread);
            self.at = now;
        }
    }
}

/// Forgets the commits in topics that are gone or were recreated, and the oldest deletions.
pub fn forget_outdated(groups: &mut BTreeMap<Name, DeletedCommits>, topics: &BTreeMap<Name, TopicState>, now: Millis) {
    groups.retain(|_, deleted| {
        deleted.commits.retain(|(topic, _), _| topics.get(topic).is_some_and(|topic| topic.recreated_at != Some(now)));
        !deleted.commits.is_empty() && now - deleted.at < REMEMBERED_FOR
    });
    let mut count: usize = groups.values().map(|deleted| deleted.commits.len()).sum();
    if count > MAX_COMMITS {
        let mut by_age = Vec::from_iter(groups.iter().map(|(name, deleted)| (deleted.at, name.clone())));
        by_age.sort();
        for (_, name) in by_age {
            if count > MAX_COMMITS {
                count -= groups.remove(&name).map_or(0, |deleted| deleted.commits.len());
            }
        }
    }
}
