//! The heat map of a group's lag, by partition and time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct HeatMapQuery {
    /// Optional when there is only one cluster.
    pub cluster: Option<String>,
    pub group: String,
    pub topic: Option<String>,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// The length of the period in milliseconds. Default: one hour.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
}

/// Lag by partition and time. Each cell has the highest lag that it covers, so one slow partition shows among many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HeatMap {
    pub from: i64,
    /// The time that one cell covers.
    pub step_ms: i64,
    pub bands: Vec<HeatMapRow>,
}

/// One row of a heat map. It covers one or more neighbouring partitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Band))]
pub struct HeatMapRow {
    /// `topic` and `partition` name the partition that had the highest lag in this row.
    pub topic: Arc<str>,
    pub partition: i32,
    pub partition_count: u32,
    /// The lag of each cell. Null if the cell has no sample.
    pub lags: Vec<Option<i64>>,
}
