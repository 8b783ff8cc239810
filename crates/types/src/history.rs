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
    /// The time of the sample that has `lag_min`; of the last one if several have it. The three times are null if the
    /// figure is null, and can be null in long periods that the first release stored.
    #[serde(default)]
    pub lag_min_at: Option<i64>,
    /// The time of the sample that has `lag_max`.
    #[serde(default)]
    pub lag_max_at: Option<i64>,
    /// The time of the sample that has `time_lag_ms`.
    #[serde(default)]
    pub time_lag_at: Option<i64>,
    /// How many partitions are in the sums. If two points differ in this count, their difference is not a rate.
    pub partitions: u32,
}

impl Point {
    /// The time and value of the highest lag.
    pub fn highest_lag(&self) -> Option<(i64, i64)> {
        Some((self.lag_max_at.unwrap_or(self.at), self.lag_max?))
    }

    /// The time and value of the highest time lag.
    pub fn highest_time_lag(&self) -> Option<(i64, i64)> {
        Some((self.time_lag_at.unwrap_or(self.at), self.time_lag_ms?))
    }

    /// Returns `None` while a partition is unknown, because the sum of the other partitions would look like a recovery.
    pub fn if_complete(&self) -> Option<&Self> {
        self.end.map(|_| self)
    }
}
