//! Questions about groups, and their answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Group, GroupSummary, Partition, Status};

/// Which groups to list. With no filter and no `limit` it is all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct GroupsQuery {
    /// Default: every cluster.
    pub cluster: Option<String>,
    /// List them as they were at this moment.
    pub at: Option<i64>,
    /// Text that the group's name, or one of its topics, contains in any case.
    pub q: Option<String>,
    /// Only groups of this status that are not dormant.
    pub status: Option<Status>,
    /// Only dormant groups.
    pub dormant: bool,
    pub team: Option<String>,
    /// Only groups that have no team.
    pub no_team: bool,
    /// Only groups that this broker coordinates.
    pub coordinator: Option<i32>,
    /// Only the groups of these names; may be repeated.
    pub group: Vec<String>,
    pub sort: Sort,
    /// Reverses the order; unknown figures stay last.
    pub reverse: bool,
    pub offset: u32,
    pub limit: Option<u32>,
    /// Adds each group's recent lag. Needs a `limit` of at most 200.
    pub trend: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// Worst first.
    #[default]
    Status,
    Name,
    /// Highest first.
    Lag,
    /// Highest first.
    TimeLag,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Groups {
    pub groups: Vec<ListedGroup>,
    /// How many match, on all pages.
    pub total: u32,
    /// The groups that match every filter but `status` and `dormant`, worst first. Dormant ones are counted apart.
    pub counts: Vec<StatusCount>,
    pub dormant: u32,
    /// Names asked for with `group` that no group has.
    pub missing: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StatusCount {
    pub status: Status,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ListedGroup {
    pub cluster: Arc<str>,
    #[serde(flatten)]
    pub summary: GroupSummary,
    /// The highest lag in each of equal spells, oldest first; null where there was no sample.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trend: Vec<Option<i64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct GroupQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub name: String,
    /// Give it as it was at this moment.
    pub at: Option<i64>,
    /// Only partitions with this number, or whose topic, status or owner contains this text.
    pub q: Option<String>,
    /// Orders the partitions by owner rather than by topic.
    #[serde(default)]
    pub by_member: bool,
    #[serde(default)]
    pub offset: u32,
    /// The most partitions, and members, to give.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GroupDetail {
    pub cluster: Arc<str>,
    #[serde(flatten)]
    pub group: Group,
    /// How many partitions match, on all pages.
    pub total: u32,
    /// The few partitions in the worst trouble, whatever the filter.
    pub worst: Vec<Partition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Team {
    pub name: Arc<str>,
    pub contact: Option<String>,
    /// An http or https address.
    pub runbook: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Teams {
    pub teams: Vec<TeamStanding>,
    /// The groups that belong to no team.
    pub no_team: Vec<StatusCount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TeamStanding {
    #[serde(flatten)]
    pub team: Team,
    pub counts: Vec<StatusCount>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct SearchQuery {
    /// Text that a name contains, in any case.
    #[serde(default)]
    pub q: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Matches {
    pub matches: Vec<Match>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Match {
    pub kind: MatchKind,
    pub name: Arc<str>,
    /// Null for a team.
    pub cluster: Option<Arc<str>>,
    /// Only a group has one.
    pub status: Option<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum MatchKind {
    Group,
    Topic,
    Team,
}
