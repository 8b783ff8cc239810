//! Records that a group's commit passed although the group did not read them.

use serde::{Deserialize, Serialize};

/// The details of a `skip` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Skip {
    pub cause: SkipCause,
    /// False if the group may have read the records between two polls. The event's message says how.
    pub certain: bool,
    pub records: RecordCount,
    pub ranges: Vec<SkippedRange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    /// The records were deleted before the group read them.
    Expired,
    /// The commit was moved forward while the group had no members.
    Reset,
    /// The commit was deleted, and the group continued at the end of the log.
    CommitDeleted,
    /// The commit was below the start of the log, and the group continued at the end.
    OutOfRange,
}

/// The offsets from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SkippedRange {
    pub partition: i32,
    pub from: i64,
    pub to: i64,
}

/// Bounds on the records that a consumer could have read. They are equal if Tidemark has counted the records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RecordCount {
    pub min: i64,
    pub max: i64,
}

impl std::ops::Add for RecordCount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }
}

impl std::iter::Sum for RecordCount {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), std::ops::Add::add)
    }
}

/// `500 records`, or `up to 500 records`.
impl std::fmt::Display for RecordCount {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let qualifier = if self.min == self.max { "" } else { "up to " };
        write!(formatter, "{qualifier}{}", crate::formatting::format_count(self.max, "record"))
    }
}
