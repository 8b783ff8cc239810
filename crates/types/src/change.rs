//! Changes to a group's offsets: what is asked for, the plan, and what came of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Action {
    ToEarliest,
    ToLatest,
    /// Commits what is committed, or else the end.
    #[default]
    ToCurrent,
    /// With `offset`.
    ToOffset,
    /// By `offset`, which may be negative.
    ShiftBy,
    /// To the first record stamped `at` or later, or else to the end.
    ToTime,
    /// As `to_time`, `duration_ms` ago.
    ByDuration,
    /// With `csv`.
    FromFile,
    /// Past the next readable record of one partition.
    SkipRecord,
    /// To where history shows that the group stood `at` a moment.
    Restore,
    /// Takes back the `change` of that id, which names the group.
    Undo,
    DeleteOffsets,
    DeleteGroup,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ChangeRequest {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    /// At most 200.
    #[serde(default)]
    pub groups: Vec<String>,
    /// Each is `orders` or `orders:0,3`. Default: every partition that the group has a commit for.
    #[serde(default)]
    pub topics: Vec<String>,
    pub action: Action,
    pub offset: Option<i64>,
    pub at: Option<i64>,
    pub duration_ms: Option<i64>,
    /// Rows of `topic,partition,offset`, or of `group,topic,partition,offset`.
    pub csv: Option<String>,
    pub change: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Preview {
    /// Applies these very plans, once, for the same person, within 15 minutes.
    pub id: Arc<str>,
    pub cluster: Arc<str>,
    pub plans: Vec<Plan>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ApplyOrder {
    /// The preview's id.
    pub preview: String,
    /// For the audit log; at most 1,000 characters.
    pub comment: Option<String>,
}

/// What is to be done to one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Plan {
    pub group: Arc<str>,
    /// Kafka's id of the cluster.
    pub cluster_id: Option<Arc<str>>,
    pub summary: String,
    pub creates_group: bool,
    pub deletes_group: bool,
    pub moves: Vec<Move>,
    /// Why it cannot be applied as things stand.
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
    /// Prints the record that is to be skipped.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Move {
    pub topic: Arc<str>,
    pub topic_id: Option<Arc<str>>,
    pub partition: i32,
    /// Null is no commit, here and in `to`.
    pub from: Option<i64>,
    pub to: Option<i64>,
    /// The text stored with each of those commits.
    pub from_metadata: Option<Arc<str>>,
    pub to_metadata: Option<Arc<str>>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// The offset that was asked for, if it lies outside the log.
    pub clamped_from: Option<i64>,
    /// Retained offsets that the group will pass over, and read again; null without both commits.
    pub skipped: Option<i64>,
    pub replayed: Option<i64>,
    /// Null in a preview, and where the change could not be read back.
    pub result: Option<MoveResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MoveResult {
    /// The commit afterwards.
    pub read_back: Option<i64>,
    /// Why it is not as planned.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Partial,
    Failed,
    Refused,
    /// It was begun, and never read back. It can be undone all the same.
    Unconfirmed,
}

impl Outcome {
    pub fn key(self) -> &'static str {
        match self {
            Outcome::Done => "done",
            Outcome::Partial => "partial",
            Outcome::Failed => "failed",
            Outcome::Refused => "refused",
            Outcome::Unconfirmed => "unconfirmed",
        }
    }

    pub fn can_be_undone(self) -> bool {
        !matches!(self, Outcome::Failed | Outcome::Refused)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    Offsets,
    Alerts,
    /// Sign-ins, accounts and tokens; only admins see these.
    People,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    pub id: Arc<str>,
    pub at: i64,
    pub who: Arc<str>,
    pub kind: AuditKind,
    pub cluster: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    pub what: String,
    pub outcome: Outcome,
    /// Why it was refused, or failed.
    pub cause: Option<String>,
    pub comment: Option<String>,
    /// For a change that was begun.
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct AuditQuery {
    /// Only this entry.
    pub id: Option<String>,
    pub cluster: Option<String>,
    pub group: Option<String>,
    /// Only entries of this moment or before.
    pub before: Option<i64>,
    /// Default 200; at most 1,000.
    pub limit: Option<u32>,
}

/// Newest first; what a change returns has an entry for each group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Audit {
    pub entries: Vec<AuditEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct OffsetsQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub group: String,
    /// As they were at this moment.
    pub at: Option<i64>,
}
