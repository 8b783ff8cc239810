//! Silences and receivers: who is told of an alert, and how that went.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Which alerts a silence covers: those that have every name that it gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SilenceScope {
    pub cluster: Option<String>,
    pub group: Option<String>,
    pub team: Option<String>,
    pub rule: Option<String>,
}

impl std::fmt::Display for SilenceScope {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = [("group", &self.group), ("team", &self.team), ("rule", &self.rule), ("cluster", &self.cluster)];
        let given = names.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", name.as_ref()?)));
        out.write_str(&given.collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Silence {
    pub id: Arc<str>,
    #[serde(flatten)]
    pub scope: SilenceScope,
    pub comment: String,
    pub created_at: i64,
    pub created_by: Arc<str>,
    pub expires_at: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SilenceOrder {
    /// At least one of these four names.
    pub cluster: Option<String>,
    pub group: Option<String>,
    pub team: Option<String>,
    pub rule: Option<String>,
    /// Why; at most 1,000 characters.
    pub comment: String,
    /// At most a year.
    pub duration_ms: i64,
}

impl SilenceOrder {
    pub fn scope(&self) -> SilenceScope {
        let Self { cluster, group, team, rule, .. } = self.clone();
        SilenceScope { cluster, group, team, rule }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ExpiryOrder {
    /// The silence's.
    pub id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct TestOrder {
    pub receiver: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReceiverHealth {
    pub name: Arc<str>,
    #[serde(rename = "type")]
    pub kind: String,
    /// Messages that it has not taken yet.
    pub undelivered: u32,
    /// The last 20 attempts, newest first.
    pub deliveries: Vec<Delivery>,
}

/// One attempt to send a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Delivery {
    pub at: i64,
    pub subject: String,
    pub delivered: bool,
    /// What the receiver answered, or why it did not.
    pub result: String,
}
