//! Tidemark's statuses in Burrow's words.

use serde::Serialize;
use tidemark_types::{GroupSummary, Partition, Status};

/// The numbers are those of Burrow's metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Word {
    NotFound = 0,
    Ok = 1,
    Warn = 2,
    Err = 3,
    Stop = 4,
    Stall = 5,
    Rewind = 6,
}

impl Word {
    pub fn of_partition(partition: &Partition) -> Self {
        match partition.status {
            Status::LosingData if partition.owner.is_none() => Word::Stop,
            status => Self::of(status),
        }
    }

    pub fn of_group(group: &GroupSummary) -> Self {
        Self::of(group.status).min(Word::Err)
    }

    /// Burrow has no word for unknown, and it must not pass for health.
    fn of(status: Status) -> Self {
        match status {
            Status::Ok | Status::Abandoned => Word::Ok,
            Status::FallingBehind | Status::Behind | Status::CatchingUp | Status::Blocked | Status::Unknown => {
                Word::Warn
            }
            Status::Stopped => Word::Stop,
            Status::Stalled | Status::LosingData => Word::Stall,
            Status::Ahead => Word::Rewind,
        }
    }
}
