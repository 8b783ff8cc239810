//! A partition's status: the first rule that fits.

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, Status};

use super::trend::Direction;

/// What is known of a partition that has a current reading.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub abandoned: bool,
    pub ahead_twice: bool,
    pub expired_twice: bool,
    /// How long an open transaction has been all that lies between the reader and the end.
    pub held_for: Option<Millis>,
    pub within_allowance: bool,
    pub owned: bool,
    /// How long a backlog has waited with the commit standing still.
    pub waited: Option<Millis>,
    /// The part of the time lag that may set a status.
    pub time_lag: Millis,
    pub direction: Direction,
}

/// What counts as long.
#[derive(Clone, Copy, Debug)]
pub struct Long {
    /// For a reader that is there.
    pub stall: Millis,
    /// For the time lag, and for a reader that comes and goes.
    pub patience: Millis,
}

pub fn status(seen: &Evidence, long: Long) -> Status {
    match seen {
        _ if seen.abandoned => Status::Abandoned,
        _ if seen.ahead_twice => Status::Ahead,
        _ if seen.expired_twice => Status::LosingData,
        _ if seen.held_for >= Some(long.stall) => Status::Blocked,
        _ if seen.within_allowance => Status::Ok,
        _ if seen.owned && seen.waited >= Some(long.stall) => Status::Stalled,
        _ if !seen.owned && seen.waited >= Some(long.patience) => Status::Stopped,
        _ if seen.time_lag < long.patience => Status::Ok,
        Evidence { direction: Direction::Growing, .. } => Status::FallingBehind,
        Evidence { direction: Direction::Shrinking, .. } => Status::CatchingUp,
        Evidence { direction: Direction::Unclear, .. } => Status::Behind,
    }
}

/// When a status began. A spell of `unknown` does not restart the status that resumes after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tenure {
    known: Option<(Status, Millis)>,
    unknown_since: Option<Millis>,
}

impl Tenure {
    pub fn since(&mut self, status: Status, now: Millis) -> Millis {
        if status == Status::Unknown {
            return *self.unknown_since.get_or_insert(now);
        }
        let since = self.known.filter(|(before, _)| *before == status).map_or(now, |(_, since)| since);
        *self = Self { known: Some((status, since)), unknown_since: None };
        since
    }

    pub fn last_known(&self) -> Option<Status> {
        self.known.map(|(status, _)| status)
    }
}
