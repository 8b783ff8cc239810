use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct HeatMapQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub group: String,
    pub topic: Option<String>,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// In milliseconds; default an hour.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
}

/// Lag by partition and time. Each cell is the highest lag in it, so that one bad partition shows among many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HeatMap {
    pub from: i64,
    /// The width of a cell.
    pub step_ms: i64,
    pub bands: Vec<Band>,
}

/// Neighbouring partitions that share a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Band {
    /// With `partition`, the one that had the highest lag.
    pub topic: Arc<str>,
    pub partition: i32,
    pub partition_count: u32,
    /// Null where there was no sample.
    pub lags: Vec<Option<i64>>,
}
