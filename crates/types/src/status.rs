use serde::{Deserialize, Serialize};

/// The verdict on a partition or a group. The order is worst first.
// A checkpoint has it by position, so a new one needs a new version of checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    LosingData,
    Stalled,
    Stopped,
    Blocked,
    Ahead,
    FallingBehind,
    Behind,
    CatchingUp,
    Unknown,
    Ok,
    /// Only a partition has this status, and it counts for nothing in its group's.
    Abandoned,
}

impl Status {
    pub const ALL: [Status; 11] = [
        Status::LosingData,
        Status::Stalled,
        Status::Stopped,
        Status::Blocked,
        Status::Ahead,
        Status::FallingBehind,
        Status::Behind,
        Status::CatchingUp,
        Status::Unknown,
        Status::Ok,
        Status::Abandoned,
    ];

    /// The status as the API spells it.
    pub fn key(self) -> &'static str {
        match self {
            Status::LosingData => "losing_data",
            Status::Stalled => "stalled",
            Status::Stopped => "stopped",
            Status::Blocked => "blocked",
            Status::Ahead => "ahead",
            Status::FallingBehind => "falling_behind",
            Status::Behind => "behind",
            Status::CatchingUp => "catching_up",
            Status::Unknown => "unknown",
            Status::Ok => "ok",
            Status::Abandoned => "abandoned",
        }
    }

    /// The status as a sentence spells it.
    pub fn label(self) -> String {
        self.key().replace('_', " ")
    }

    pub fn is_trouble(self) -> bool {
        self < Status::Unknown
    }
}

/// How far a time lag can be trusted. The order is most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// The record's arrival was seen between two polls.
    Measured,
    /// Only the record's own timestamp tells when it arrived.
    Estimate,
    /// The record has waited at least this long.
    LowerBound,
}
