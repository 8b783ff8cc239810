use serde::{Deserialize, Serialize};

/// Which history to read. Without `topic` it is the group's, summed over its partitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct HistoryQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub group: String,
    pub topic: Option<String>,
    /// Needs `topic`.
    pub partition: Option<i32>,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// In milliseconds; default an hour.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
    /// The most points to return. Default 1,000; at most 100,000.
    pub points: Option<u32>,
}

impl HistoryQuery {
    pub const MAX_POINTS: u32 = 100_000;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct History {
    pub points: Vec<Point>,
    /// Each gap runs from the last sample before it to the first one after.
    pub gaps: Vec<[i64; 2]>,
}

/// One sample, or the last of several with the extremes of them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Point {
    pub at: i64,
    /// With `end`, null while a partition is unknown; `lag` is then a lower bound.
    pub committed: Option<i64>,
    pub end: Option<i64>,
    pub lag: Option<i64>,
    pub lag_min: Option<i64>,
    pub lag_max: Option<i64>,
    /// The highest time lag, to the second.
    pub time_lag_ms: Option<i64>,
    /// How many partitions the figures are summed over. Where it changes, their differences are no rates.
    pub partitions: u32,
}

impl Point {
    /// `None` while a partition is unknown, since the sum over the rest would pass for a recovery.
    pub fn whole(&self) -> Option<&Self> {
        self.end.map(|_| self)
    }
}
