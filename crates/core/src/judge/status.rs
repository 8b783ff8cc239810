//! Decides a partition's status. The first rule that matches gives the status.

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, Status};

use super::trend::Direction;

/// The inputs to the rules, for a partition that this poll could read.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub abandoned: bool,
    pub ahead_twice: bool,
    pub expired_twice: bool,
    /// How long only an open transaction has lain between the commit and the end.
    pub blocked_for: Option<Millis>,
    pub within_allowed_lag: bool,
    pub owned: bool,
    /// How long a backlog has waited while the commit has not moved.
    pub waited: Option<Millis>,
    /// The part of the time lag that may set a status.
    pub time_lag: Millis,
    pub direction: Direction,
}

/// The waits at which a partition is in trouble.
#[derive(Clone, Copy, Debug)]
pub struct LagThresholds {
    /// The limit for a partition that has an owner, and for an open transaction.
    pub stall_after: Millis,
    /// The limit for the time lag, and for a partition with no owner. It allows for the group's usual wait.
    pub max_wait: Millis,
}

pub fn decide_status(evidence: &Evidence, thresholds: LagThresholds) -> Status {
    match evidence {
        _ if evidence.abandoned => Status::Abandoned,
        _ if evidence.ahead_twice => Status::Ahead,
        _ if evidence.expired_twice => Status::LosingData,
        _ if evidence.blocked_for >= Some(thresholds.stall_after) => Status::Blocked,
        _ if evidence.within_allowed_lag => Status::Ok,
        _ if evidence.owned && evidence.waited >= Some(thresholds.stall_after) => Status::Stalled,
        _ if !evidence.owned && evidence.waited >= Some(thresholds.max_wait) => Status::Stopped,
        _ if evidence.time_lag < thresholds.max_wait => Status::Ok,
        Evidence { direction: Direction::Growing, .. } => Status::FallingBehind,
        Evidence { direction: Direction::Shrinking, .. } => Status::CatchingUp,
        Evidence { direction: Direction::Unclear, .. } => Status::Behind,
    }
}

/// When a status began. If a status returns after a period of `unknown`, it keeps its earlier start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatusSince {
    /// The last status other than `unknown`, and when it began.
    pub known: Option<(Status, Millis)>,
    pub unknown_since: Option<Millis>,
}

impl StatusSince {
    /// Records the status of this poll, and returns when that status began.
    pub(super) fn observe(&mut self, status: Status, now: Millis) -> Millis {
        if status == Status::Unknown {
            return *self.unknown_since.get_or_insert(now);
        }
        let since = self.known.filter(|(before, _)| *before == status).map_or(now, |(_, since)| since);
        *self = Self { known: Some((status, since)), unknown_since: None };
        since
    }

    pub(super) fn last_known(&self) -> Option<Status> {
        self.known.map(|(status, _)| status)
    }
}
