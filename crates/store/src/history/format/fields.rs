//! What the fields of each kind of series mean. Numbers are never reused.

use tidemark_types::{Certainty, Status};

use super::row::Field;

pub mod cluster {
    use super::Field;

    pub const DURATION_MS: Field = 0;
}

pub mod logs {
    use super::Field;

    pub const END: Field = 0;
    pub const START: Field = 1;
    /// `end - stable`
    pub const UNSTABLE: Field = 2;
}

pub mod group {
    use super::Field;

    pub const END: Field = 0;
    pub const LAG: Field = 1;
    /// `committed + lag - end`, which is 0 unless a commit is past its end.
    pub const EXCESS: Field = 2;
    pub const TIME_LAG_S: Field = 3;
    pub const STATUS: Field = 4;
    pub const SINCE: Field = 5;
    pub const FLAGS: Field = 6;
    pub const CERTAINTY: Field = 7;
    pub const PARTITIONS: Field = 8;
    /// Absent if 0.
    pub const UNKNOWN_PARTITIONS: Field = 9;
    pub const SUMMED_PARTITIONS: Field = 10;
    pub const DATA_LOSS_S: Field = 11;
    pub const ARRIVED_AT: Field = 12;

    pub const DORMANT: i64 = 1;
    pub const ACTIVE: i64 = 2;
    pub const FOUND_DEAD: i64 = 4;
    pub const DRAINING: i64 = 8;
}

pub mod cursors {
    use super::Field;

    pub const COMMITTED: Field = 0;
    pub const OWNER: Field = 1;
    /// Every partition that the group has, has one.
    pub const STATUS: Field = 2;
    pub const SINCE: Field = 3;
    pub const TIME_LAG_S: Field = 4;
    pub const CERTAINTY: Field = 5;
    /// `lag - backlog`; absent if 0.
    pub const UNREADABLE: Field = 6;
    /// Only while in trouble.
    pub const WAITING_SINCE: Field = 7;
    pub const UNTOUCHED_SINCE: Field = 8;
    /// Absent if 0.
    pub const DONE_AHEAD: Field = 9;
    pub const PROBE_AT: Field = 10;
    pub const PROBE_FROM: Field = 11;
    pub const PROBE_TO: Field = 12;
    pub const PROBE_READABLE: Field = 13;
    pub const PROBE_FIRST_OFFSET: Field = 14;
    pub const PROBE_FIRST_TIMESTAMP: Field = 15;
    pub const DATA_LOSS_S: Field = 16;
    pub const ARRIVED_AT: Field = 17;
}

/// Apart from the enum's own order, which is severity and may gain a status in the middle.
pub const fn status_code(status: Status) -> i64 {
    match status {
        Status::Ok => 0,
        Status::Unknown => 1,
        Status::Abandoned => 2,
        Status::CatchingUp => 3,
        Status::Behind => 4,
        Status::FallingBehind => 5,
        Status::Ahead => 6,
        Status::Blocked => 7,
        Status::Stopped => 8,
        Status::Stalled => 9,
        Status::LosingData => 10,
    }
}

pub fn status_from(code: i64) -> Status {
    Status::ALL.into_iter().find(|status| status_code(*status) == code).unwrap_or(Status::Unknown)
}

/// The usual case takes no cell.
pub fn certainty_code(certainty: Certainty) -> Option<i64> {
    match certainty {
        Certainty::Measured => None,
        Certainty::Estimate => Some(1),
        Certainty::LowerBound => Some(2),
    }
}

pub fn certainty_from(code: Option<i64>) -> Certainty {
    match code {
        None => Certainty::Measured,
        Some(1) => Certainty::Estimate,
        Some(_) => Certainty::LowerBound,
    }
}
