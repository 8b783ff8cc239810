//! Who is asking, and what they may do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Each may do all that those before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Viewer,
    Operator,
    Admin,
}

impl Role {
    pub const ALL: [Role; 3] = [Role::Viewer, Role::Operator, Role::Admin];

    pub fn key(self) -> &'static str {
        match self {
            Role::Viewer => "viewer",
            Role::Operator => "operator",
            Role::Admin => "admin",
        }
    }
}

/// A role. An operator's may be limited, which leaves them a viewer of the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Grant {
    pub role: Role,
    /// Empty means all, here and in `clusters`.
    #[serde(default)]
    pub teams: Vec<String>,
    #[serde(default)]
    pub clusters: Vec<String>,
}

impl std::fmt::Display for Grant {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.role.key())?;
        for (word, names) in
            [("of", &self.teams), ("on", &self.clusters)].into_iter().filter(|(_, names)| !names.is_empty())
        {
            write!(out, " {word} {}", names.join(", "))?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Via {
    #[default]
    Anonymous,
    /// From the machine itself, while there is no sign-in.
    Loopback,
    Password,
    Oidc,
    Proxy,
    Token,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Caller {
    pub name: Arc<str>,
    pub via: Via,
    pub grants: Vec<Grant>,
}

impl Caller {
    pub fn role(&self) -> Option<Role> {
        self.grants.iter().map(|grant| grant.role).max()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct RightsQuery {
    /// May be left out when there is one cluster.
    pub cluster: Option<String>,
    pub group: String,
}

/// What the caller may do to a group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rights {
    pub caller: Caller,
    pub may_silence: bool,
    /// Why they may not change its offsets; null if they may.
    pub change_refusal: Option<String>,
}

/// A local account, or an API token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Holder {
    pub name: Arc<str>,
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct People {
    pub accounts: Vec<Holder>,
    pub tokens: Vec<Holder>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct TokenOrder {
    pub name: String,
    pub role: Role,
    /// For an operator; empty means all, here and in `clusters`.
    #[serde(default)]
    pub teams: Vec<String>,
    #[serde(default)]
    pub clusters: Vec<String>,
    /// Default: until it is revoked.
    pub duration_ms: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NewToken {
    /// For the header `Authorization: Bearer …`. It is shown this once.
    pub token: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RevokeOrder {
    /// The token's.
    pub name: String,
}
