//! Decides a partition's status. The first rule that matches gives the status.

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, Status};

use super::trend::Direction;

/// The inputs to the rules, for a partition that this poll could read.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub abandoned: bool,
    pub ahead_twice: bool,
    /// Unread records have expired, at two polls in a row unless the partition was in trouble, or the commit has just passed some.
    pub is_losing_data: bool,
    /// How long only an open transaction has lain between the commit and the end.
    pub blocked_for: Option<Millis>,
    pub within_allowed_lag: bool,
    /// The status at the previous poll, if the commit has not moved since.
    pub status_at_this_commit: Option<Status>,
    /// A member owns the partition, or members keep taking it and leaving.
    pub has_consumer: bool,
    /// How long a backlog has waited while the commit has not moved.
    pub waited: Option<Millis>,
    /// The part of `waited` since the partition got an owner.
    pub waited_with_owner: Option<Millis>,
    /// The part of the time lag that may set a status.
    pub time_lag: Millis,
    pub direction: Direction,
}

/// The waits at which a partition is in trouble.
#[derive(Clone, Copy, Debug)]
pub struct LagThresholds {
    /// The limit for a wait with an owner, and for an open transaction.
    pub stall_after: Millis,
    /// The limit for the time lag, and for any wait. It allows for the group's usual wait.
    pub max_wait: Millis,
}

pub fn decide_status(evidence: &Evidence, thresholds: LagThresholds) -> Status {
    let is_stuck =
        evidence.waited >= Some(thresholds.max_wait) || evidence.waited_with_owner >= Some(thresholds.stall_after);
    // A probe corrects a time lag a little. That must not end the trouble while the commit has not moved.
    let was_lagging = evidence.status_at_this_commit.is_some_and(Status::is_lagging);
    let lagging_from = if was_lagging { thresholds.max_wait / 2 } else { thresholds.max_wait };
    match evidence {
        _ if evidence.abandoned => Status::Abandoned,
        _ if evidence.ahead_twice => Status::Ahead,
        _ if evidence.is_losing_data => Status::LosingData,
        _ if evidence.blocked_for >= Some(thresholds.stall_after) => Status::Blocked,
        _ if evidence.within_allowed_lag => Status::Ok,
        // Members that come and go change the reason, but not the status.
        Evidence { status_at_this_commit: Some(status @ (Status::Stalled | Status::Stopped)), .. } if is_stuck => {
            *status
        }
        _ if is_stuck && evidence.has_consumer => Status::Stalled,
        _ if is_stuck => Status::Stopped,
        _ if evidence.time_lag < lagging_from => Status::Ok,
        // Only the next commit can show that a consumer is slow, and not stuck.
        Evidence { status_at_this_commit: Some(Status::Ok), .. } => Status::Ok,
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
