//! Who may do what: the one rule behind every surface.

use tidemark_types::{ApiError, Caller, ErrorCode, Grant, Role, Via};

/// What is acted on. With no cluster, it belongs to none in particular.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub cluster: Option<&'a str>,
    pub team: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Need<'a> {
    View,
    /// Silences, marks and test sends.
    Operate(Target<'a>),
    /// Offsets, on a cluster that may be closed to changes.
    Change(Target<'a>, Openness),
    Administer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Openness {
    Open,
    ReadOnly,
    /// Tidemark runs without `--allow-changes`.
    NotAllowed,
}

/// With `has_sign_in`, someone anonymous is told to sign in rather than that they may not.
pub fn authorize(caller: &Caller, need: Need<'_>, has_sign_in: bool) -> Result<(), ApiError> {
    let forbidden = |why: String| Err(ApiError::new(ErrorCode::Forbidden, why));
    match need {
        Need::Change(_, Openness::NotAllowed) => {
            forbidden("changes are off; start Tidemark with --allow-changes".into())
        }
        Need::Change(target, Openness::ReadOnly) => {
            forbidden(format!("cluster `{}` is read-only", target.cluster.unwrap_or_default()))
        }
        _ if caller.grants.iter().any(|grant| suffices(grant, need)) => Ok(()),
        _ if caller.via == Via::Anonymous && has_sign_in => {
            Err(ApiError::new(ErrorCode::Unauthorized, "this needs sign-in"))
        }
        _ if caller.via == Via::Anonymous => forbidden("off loopback this needs sign-in, which is not set up".into()),
        _ => forbidden(format!("this needs {}, and {} {}", needed(need), caller.name, held(&caller.grants))),
    }
}

fn suffices(grant: &Grant, need: Need<'_>) -> bool {
    let has = |names: &[String], name: &str| names.iter().any(|own| own == name);
    match (need, grant.role) {
        (Need::View, _) | (_, Role::Admin) => true,
        (Need::Operate(Target { cluster, team }) | Need::Change(Target { cluster, team }, _), Role::Operator) => {
            (grant.clusters.is_empty() || cluster.is_none_or(|cluster| has(&grant.clusters, cluster)))
                && (grant.teams.is_empty() || team.is_some_and(|team| has(&grant.teams, team)))
        }
        _ => false,
    }
}

fn needed(need: Need<'_>) -> String {
    match need {
        Need::View => "a role".to_owned(),
        Need::Administer => "an admin".to_owned(),
        Need::Operate(Target { cluster, team }) | Need::Change(Target { cluster, team }, _) => {
            format!(
                "an operator of {}{}",
                team.unwrap_or("all teams"),
                cluster.map(|name| format!(" on {name}")).unwrap_or_default()
            )
        }
    }
}

fn held(grants: &[Grant]) -> String {
    let roles: Vec<_> = grants.iter().map(ToString::to_string).collect();
    if roles.is_empty() { "has none".to_owned() } else { format!("is {}", roles.join(" and ")) }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("only an operator can be limited to teams or clusters")]
pub struct InvalidGrant;

/// Rejects a limit on a viewer or an admin. Such a limit would have no effect, and so would mislead.
pub fn check_grant(grant: &Grant) -> Result<(), InvalidGrant> {
    let is_limited = !(grant.teams.is_empty() && grant.clusters.is_empty());
    if is_limited && grant.role != Role::Operator { Err(InvalidGrant) } else { Ok(()) }
}

/// Gives a role to the people whom a provider or a proxy vouches for.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub users: Vec<String>,
    pub groups: Vec<String>,
    pub grant: Grant,
}

/// `*` among the users is everyone.
pub fn grants_of(mappings: &[Mapping], user: &str, groups: &[String]) -> Vec<Grant> {
    let fits = |mapping: &&Mapping| {
        mapping.users.iter().any(|name| name == "*" || name == user)
            || mapping.groups.iter().any(|name| groups.contains(name))
    };
    mappings.iter().filter(fits).map(|mapping| mapping.grant.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_acts_only_where_one_grant_covers_both_team_and_cluster() {
        let grant = |team: &str, cluster: &str| Grant {
            role: Role::Operator,
            teams: vec![team.into()],
            clusters: vec![cluster.into()],
        };
        let caller =
            Caller { name: "a".into(), via: Via::Oidc, grants: vec![grant("pay", "prod"), grant("data", "test")] };
        let may = |team, cluster| {
            authorize(&caller, Need::Change(Target { cluster: Some(cluster), team }, Openness::Open), true).is_ok()
        };
        let asked = [(Some("pay"), "prod"), (Some("data"), "test"), (Some("pay"), "test"), (None, "prod")];
        assert_eq!(asked.map(|(team, cluster)| may(team, cluster)), [true, true, false, false]);
    }
}
