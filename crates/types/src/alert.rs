//! Alerts, and the questions about them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Status;

/// The order is worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    #[default]
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn key(self) -> &'static str {
        match self {
            Severity::Critical => "critical",
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AlertState {
    /// Its condition holds, but not yet for long enough.
    Pending,
    Firing,
    Resolved,
}

/// Why an alert ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Recovered,
    /// Its group or topic is gone.
    Deleted,
    /// The settings no longer ask for it.
    Withdrawn,
}

impl Resolution {
    pub fn label(self) -> &'static str {
        match self {
            Resolution::Recovered => "recovered",
            Resolution::Deleted => "closed as deleted",
            Resolution::Withdrawn => "closed, as the settings no longer ask for it",
        }
    }
}

/// What one poll showed of an alert's subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub as_of: i64,
    pub reason: String,
    pub status: Option<Status>,
    pub lag: Option<i64>,
    /// To the second, as is `data_loss_in_ms`.
    pub time_lag_ms: Option<i64>,
    pub data_loss_in_ms: Option<i64>,
    pub member_count: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Alert {
    /// The same from pending to resolved, across restarts and in a backtest.
    pub id: Arc<str>,
    pub rule: Arc<str>,
    pub severity: Severity,
    pub state: AlertState,
    pub cluster: Arc<str>,
    /// Null for an alert about the cluster or about Tidemark itself.
    pub group: Option<Arc<str>>,
    /// Only where the rule names topics.
    pub topic: Option<Arc<str>>,
    pub team: Option<Arc<str>>,
    pub runbook: Option<Arc<str>>,
    pub receivers: Arc<[Arc<str>]>,
    pub silenced: bool,
    pub pending_since: i64,
    pub fired_at: Option<i64>,
    pub resolved_at: Option<i64>,
    pub resolution: Option<Resolution>,
    #[serde(flatten)]
    pub latest: Finding,
    /// What made it fire.
    pub trigger: Option<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct AlertsQuery {
    /// Default: every cluster.
    pub cluster: Option<String>,
    pub group: Option<String>,
    pub team: Option<String>,
    /// Only past alerts that ended at this moment or before.
    pub before: Option<i64>,
    /// The most alerts in each list. Default 200; at most 10,000.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Alerts {
    /// Worst first.
    pub firing: Vec<Alert>,
    pub firing_total: u32,
    pub pending: Vec<Alert>,
    pub pending_total: u32,
    /// The last to end come first; null while the store cannot be read.
    pub past: Option<Vec<Alert>>,
    /// With `group`, the rules that apply to it; otherwise all of them.
    pub rules: Vec<RuleBrief>,
    /// Those in force; with `group`, only those that may cover it.
    pub silences: Vec<crate::Silence>,
    /// Empty with `group`.
    pub receivers: Vec<crate::ReceiverHealth>,
    /// Why a changed file of settings is not in force.
    pub refused_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RuleBrief {
    pub name: Arc<str>,
    /// The team whose groups it is limited to.
    pub team: Option<Arc<str>>,
    pub severity: Severity,
    /// In words.
    pub condition: String,
    /// Null where that depends on the group's team.
    pub receivers: Option<Arc<[Arc<str>]>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct BacktestQuery {
    /// `[[rule]]` tables, as in the settings. Default: the rules in force.
    pub rules: Option<String>,
    /// Default: every cluster.
    pub cluster: Option<String>,
    /// Default: `span` before `to`.
    pub from: Option<i64>,
    /// In milliseconds; default a day.
    pub span: Option<i64>,
    /// Default: now.
    pub to: Option<i64>,
}

/// What would have fired.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Backtest {
    /// The first 1,000, in the order in which they fired.
    pub alerts: Vec<Alert>,
    pub total: u32,
    /// How many stored polls were judged.
    pub polls: u32,
    /// How many groups the rules applied to.
    pub groups: u32,
}
