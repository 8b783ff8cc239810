//! Reads checkpoints of format 1, which had no sections: one postcard value in a blob.
//!
//! Where the bytes are the same as in the first version of a section, this file uses that section's frozen type.

use std::sync::Arc;

use serde::Deserialize;
use tidemark_core::judge_state::JudgeState;

use super::Checkpoint;
use super::group_partitions::{GroupPartitionRecord, OldestUnreadRecord, StatusSinceRecord, TrendRecord};
use super::groups::{ActivityRecord, GroupRecord, OwnerRecord};
use super::rate_meter::RateMeterRecord;
use super::topics::TopicRecord;
use crate::{Error, blob};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct CheckpointV1<'a> {
    topics: Vec<TopicRecord>,
    #[serde(borrow)]
    groups: Vec<GroupV1<'a>>,
    has_judged: bool,
    firing_groups: Vec<Arc<str>>,
}

#[derive(Deserialize)]
struct GroupV1<'a> {
    name: Arc<str>,
    /// Each topic, with the number of items that it has in `partitions`.
    topics: Vec<(Arc<str>, usize)>,
    owners: Vec<OwnerRecord>,
    /// `GroupPartitionV1` values, one after another.
    partitions: &'a [u8],
    activity: ActivityRecord,
    status_since: StatusSinceV1,
}

#[derive(Deserialize)]
struct GroupPartitionV1 {
    partition: i32,
    owner: Option<usize>,
    committed: Option<i64>,
    unchanged_since: Option<i64>,
    is_unchanged: bool,
    ever_moved: bool,
    /// Always `None`.
    _inline_owner: Option<OwnerRecord>,
    owned_since: Option<i64>,
    ever_owned: bool,
    was_ahead: bool,
    was_expired: bool,
    blocked_at: Option<i64>,
    oldest_unread: Option<OldestUnreadRecord>,
    first_end: Option<(i64, Option<i64>)>,
    consume_rate: RateMeterRecord,
    trend: TrendRecord,
    status_since: StatusSinceV1,
}

#[derive(Deserialize)]
struct StatusSinceV1 {
    known: Option<(StatusV1, i64)>,
    unknown_since: Option<i64>,
}

/// Format 1 stored a variant by its position in this list. The numbers are the codes that sections store.
#[derive(Deserialize)]
enum StatusV1 {
    LosingData = 10,
    Stalled = 9,
    Stopped = 8,
    Blocked = 7,
    Ahead = 6,
    FallingBehind = 5,
    Behind = 4,
    CatchingUp = 3,
    Unknown = 1,
    Ok = 0,
    Abandoned = 2,
}

pub fn decode(bytes: &[u8]) -> Result<Checkpoint, Error> {
    let payload = blob::payload(bytes)?;
    let mut rest: &[u8] = &payload;
    if take::<u32>(&mut rest)? != VERSION {
        return Err(Error::Damaged("the checkpoint has an unknown version"));
    }
    let stored: CheckpointV1<'_> = take(&mut rest)?;
    let groups = stored.groups.into_iter().map(|group| group.into_record().map(GroupRecord::into_state));
    let state = JudgeState {
        topics: stored.topics.into_iter().map(TopicRecord::into_state).collect(),
        groups: groups.collect::<Result<_, Error>>()?,
        has_judged: stored.has_judged,
        ..JudgeState::default()
    };
    Ok(Checkpoint { judge: state.into(), firing_groups: stored.firing_groups.into_iter().collect() })
}

/// Reads one value, and moves `bytes` past it.
fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, Error> {
    let input: &'a [u8] = bytes;
    let (value, rest) = postcard::take_from_bytes(input).map_err(|_| Error::Damaged("the checkpoint is malformed"))?;
    *bytes = rest;
    Ok(value)
}

impl GroupV1<'_> {
    fn into_record(self) -> Result<GroupRecord, Error> {
        let mut rest = self.partitions;
        let mut topics = Vec::with_capacity(self.topics.len());
        for (topic, count) in self.topics {
            // `count` is input, so it must not decide the size of an allocation.
            let mut records = Vec::new();
            for _ in 0..count {
                records.push(GroupPartitionRecord::from(take::<GroupPartitionV1>(&mut rest)?));
            }
            topics.push((topic, records));
        }
        Ok(GroupRecord {
            name: self.name,
            owners: self.owners,
            topics,
            activity: self.activity,
            status_since: self.status_since.into(),
        })
    }
}

impl From<GroupPartitionV1> for GroupPartitionRecord {
    fn from(old: GroupPartitionV1) -> Self {
        Self {
            partition: old.partition,
            owner: old.owner,
            committed: old.committed,
            unchanged_since: old.unchanged_since,
            is_unchanged: old.is_unchanged,
            ever_moved: old.ever_moved,
            owned_since: old.owned_since,
            ever_owned: old.ever_owned,
            was_ahead: old.was_ahead,
            was_expired: old.was_expired,
            blocked_at: old.blocked_at,
            oldest_unread: old.oldest_unread,
            first_end: old.first_end,
            consume_rate: old.consume_rate,
            trend: old.trend,
            status_since: old.status_since.into(),
        }
    }
}

impl From<StatusSinceV1> for StatusSinceRecord {
    fn from(StatusSinceV1 { known, unknown_since }: StatusSinceV1) -> Self {
        Self { known: known.map(|(status, since)| (status as i64, since)), unknown_since }
    }
}
