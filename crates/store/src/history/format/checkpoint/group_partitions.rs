//! The frozen records of one group in one partition, and their conversions to and from the judge's state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_core::judge_state::{
    Arrival, Direction, GroupPartitionState, OldestUnread, StatusSince, Trend, TrendSample,
};
use tidemark_types::{Owner, Status};

use super::rate_meter::RateMeterRecord;

#[derive(Serialize, Deserialize)]
pub struct GroupPartitionRecord {
    pub partition: i32,
    /// An index into the group's owners.
    pub owner: Option<usize>,
    pub committed: Option<i64>,
    pub unchanged_since: Option<i64>,
    pub is_unchanged: bool,
    pub ever_moved: bool,
    pub owned_since: Option<i64>,
    pub ever_owned: bool,
    pub was_ahead: bool,
    pub was_expired: bool,
    pub blocked_at: Option<i64>,
    pub oldest_unread: Option<OldestUnreadRecord>,
    pub first_end: Option<(i64, Option<i64>)>,
    pub consume_rate: RateMeterRecord,
    pub trend: TrendRecord,
    pub status_since: StatusSinceRecord,
}

impl GroupPartitionRecord {
    pub fn new(partition: i32, owner: Option<usize>, state: &GroupPartitionState) -> Self {
        Self {
            partition,
            owner,
            committed: state.committed,
            unchanged_since: state.unchanged_since,
            is_unchanged: state.is_unchanged,
            ever_moved: state.ever_moved,
            owned_since: state.owned_since,
            ever_owned: state.ever_owned,
            was_ahead: state.was_ahead,
            was_expired: state.was_expired,
            blocked_at: state.blocked_at,
            oldest_unread: state.oldest_unread.map(OldestUnreadRecord::from),
            first_end: state.first_end,
            consume_rate: state.consume_rate.into(),
            trend: TrendRecord::from(&state.trend),
            status_since: state.status_since.into(),
        }
    }

    pub fn into_state(self, owners: &[Arc<Owner>]) -> (i32, GroupPartitionState) {
        let state = GroupPartitionState {
            committed: self.committed,
            unchanged_since: self.unchanged_since,
            is_unchanged: self.is_unchanged,
            ever_moved: self.ever_moved,
            owner: self.owner.and_then(|index| owners.get(index).cloned()),
            owned_since: self.owned_since,
            ever_owned: self.ever_owned,
            was_ahead: self.was_ahead,
            was_expired: self.was_expired,
            blocked_at: self.blocked_at,
            oldest_unread: self.oldest_unread.map(OldestUnread::from),
            first_end: self.first_end,
            consume_rate: self.consume_rate.into(),
            trend: self.trend.into(),
            status_since: self.status_since.into(),
            // The consumers section has these.
            owner_history: Default::default(),
            skips: Default::default(),
        };
        (self.partition, state)
    }
}

#[derive(Serialize, Deserialize)]
pub struct OldestUnreadRecord {
    from: i64,
    offset: i64,
    arrived_after: Option<i64>,
    arrived_by: i64,
    likely_arrival: Option<i64>,
}

impl From<OldestUnread> for OldestUnreadRecord {
    fn from(OldestUnread { from, offset, arrival }: OldestUnread) -> Self {
        Self { from, offset, arrived_after: arrival.after, arrived_by: arrival.by, likely_arrival: arrival.likely }
    }
}

impl From<OldestUnreadRecord> for OldestUnread {
    fn from(record: OldestUnreadRecord) -> Self {
        let arrival = Arrival { after: record.arrived_after, by: record.arrived_by, likely: record.likely_arrival };
        Self { from: record.from, offset: record.offset, arrival }
    }
}

#[derive(Serialize, Deserialize)]
pub struct TrendRecord {
    /// The time, the backlog and the time lag.
    samples: Vec<(i64, i64, Option<i64>)>,
    direction: DirectionRecord,
}

/// A variant is stored by its position.
#[derive(Serialize, Deserialize)]
enum DirectionRecord {
    Growing,
    Shrinking,
    Unclear,
}

impl From<&Trend> for TrendRecord {
    fn from(trend: &Trend) -> Self {
        Self {
            samples: trend.samples.iter().map(|sample| (sample.at, sample.backlog, sample.time_lag)).collect(),
            direction: match trend.direction {
                Direction::Growing => DirectionRecord::Growing,
                Direction::Shrinking => DirectionRecord::Shrinking,
                Direction::Unclear => DirectionRecord::Unclear,
            },
        }
    }
}

impl From<TrendRecord> for Trend {
    fn from(record: TrendRecord) -> Self {
        let samples = record.samples.into_iter().map(|(at, backlog, time_lag)| TrendSample { at, backlog, time_lag });
        Self {
            samples: samples.collect(),
            direction: match record.direction {
                DirectionRecord::Growing => Direction::Growing,
                DirectionRecord::Shrinking => Direction::Shrinking,
                DirectionRecord::Unclear => Direction::Unclear,
            },
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StatusSinceRecord {
    /// The status's `stored_code`, and when the status began.
    pub known: Option<(i64, i64)>,
    pub unknown_since: Option<i64>,
}

impl From<StatusSince> for StatusSinceRecord {
    fn from(StatusSince { known, unknown_since }: StatusSince) -> Self {
        Self { known: known.map(|(status, since)| (status.stored_code(), since)), unknown_since }
    }
}

impl From<StatusSinceRecord> for StatusSince {
    fn from(StatusSinceRecord { known, unknown_since }: StatusSinceRecord) -> Self {
        // A code from a later release reads as `Unknown`, which `known` must not hold.
        let known = known.map(|(code, since)| (Status::from_stored_code(code), since));
        Self { known: known.filter(|(status, _)| *status != Status::Unknown), unknown_since }
    }
}
