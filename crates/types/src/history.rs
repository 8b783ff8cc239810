//! The stored history of a group, as points for a chart.

use serde::{Deserialize, Serialize};

/// Selects the history to read. Without `topic`, the figures are summed over all partitions of the group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct HistoryQuery {
    /// Optional when there is only one cluster.
    pub cluster: Option<String>,
    pub group: String,
    pub topic: Option<String>,
    /// Requires `topic`.
    pub partition: Option<i32>,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// The length of the period in milliseconds. Default: one hour.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
    /// The maximum number of points. Default 1,000; at most 100,000.
    pub points: Option<u32>,
}

impl HistoryQuery {
    pub const MAX_POINTS: u32 = 100_000;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct History {
    pub points: Vec<Point>,
    /// Periods with no samples. Each runs from the last sample before the gap to the first sample after it.
    pub gaps: Vec<[i64; 2]>,
}

/// One sample. If the point covers several samples, it is the last one, with the extremes of all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Point {
    pub at: i64,
    /// `committed` and `end` are null while a partition is unknown. `lag` is then a lower bound.
    pub committed: Option<i64>,
    pub end: Option<i64>,
    pub lag: Option<i64>,
    pub lag_min: Option<i64>,
    pub lag_max: Option<i64>,
    /// The highest time lag, in steps of one second.
    pub time_lag_ms: Option<i64>,
    /// How many partitions are in the sums. If two points differ in this count, their difference is not a rate.
    pub partitions: u32,
}

impl Point {
    /// Returns `None` while a partition is unknown, because the sum of the other partitions would look like a recovery.
    pub fn if_complete(&self) -> Option<&Self> {
        self.end.map(|_| self)
    }
}
