//! The `[auth]` table: who may sign in, and as what.

use std::net::IpAddr;
use std::str::FromStr;

use anyhow::{Result, bail};
use axum::http::HeaderName;
use ipnet::IpNet;
use serde::Deserialize;
use tidemark_core::access::{Mapping, check_grant};
use tidemark_core::alerts::Policy;
use tidemark_engine::{AccessSettings, ClusterSettings};
use tidemark_types::{DAY, Grant, Millis, Role};
use toml::Spanned;

use super::DEFAULT_CLUSTER;
use super::receiver::SecretSetting;
use super::source::{Source, Text, all, given};
use super::values::{Span, WebAddress};
use crate::cli::ServeFlags;
use crate::http::{Door, Provider, Proxy};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    sign_in: bool,
    anonymous_viewing: bool,
    session_lasts: Option<Text<Span>>,
    audit_retain: Option<Text<Span>>,
    trusted_proxies: Vec<Text<Network>>,
    proxy: Option<Spanned<ProxyTable>>,
    oidc: Option<Spanned<OidcTable>>,
    grant: Vec<Spanned<GrantTable>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProxyTable {
    user_header: Text<HeaderName>,
    groups_header: Option<Text<HeaderName>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct OidcTable {
    issuer: Text<WebAddress>,
    client_id: String,
    client_secret: Option<SecretSetting>,
    scopes: Option<Vec<String>>,
    name_claim: Option<String>,
    groups_claim: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantTable {
    role: Role,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    teams: Vec<String>,
    #[serde(default)]
    clusters: Vec<String>,
}

#[derive(Clone, Debug)]
struct Network(IpNet);

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| format!("`{text}` is not an address or a network, such as 10.0.0.0/8"))
    }
}

impl Auth {
    /// The audit log is kept at least twice as long as history.
    pub fn access(&self, source: &Source, flags: &ServeFlags, retain: Millis) -> Result<AccessSettings> {
        let audit_retain = given(&self.audit_retain).map_or((2 * retain).max(400 * DAY), |span| span.0);
        if audit_retain < retain {
            bail!("`audit_retain` must be at least as long as --retain");
        }
        Ok(AccessSettings {
            sign_in: flags.sign_in.unwrap_or(self.sign_in) || self.oidc.is_some() || self.proxy.is_some(),
            anonymous_viewing: flags.anonymous_viewing.unwrap_or(self.anonymous_viewing),
            mappings: self
                .grant
                .iter()
                .map(|table| mapping(table.get_ref()).map_err(|why| source.fault(table.span(), why)))
                .collect::<Result<_>>()?,
            session_lasts: given(&self.session_lasts).map_or(7 * DAY, |span| span.0),
            audit_retain,
        })
    }

    /// A misspelt name would make an operator of nothing.
    pub fn check_limits(&self, source: &Source, clusters: &[ClusterSettings], policy: &Policy) -> Result<()> {
        for table in &self.grant {
            let GrantTable { teams, clusters: named, .. } = table.get_ref();
            if let Some(unknown) = unknown_limit(teams, named, clusters, policy) {
                return Err(source.fault(table.span(), format_args!("the settings have no {unknown}")));
            }
        }
        Ok(())
    }

    pub fn door(&self, source: &Source) -> Result<Door> {
        if let Some(proxy) = self.proxy.as_ref().filter(|_| self.trusted_proxies.is_empty()) {
            return Err(
                source.fault(proxy.span(), "a proxy's header is believed only from `trusted_proxies`, which is empty")
            );
        }
        let proxy = self.proxy.as_ref().map(Spanned::get_ref);
        Ok(Door {
            trusted_proxies: all(&self.trusted_proxies).into_iter().map(|network| network.0).collect(),
            proxy: proxy.map(|table| Proxy { user: table.user_header.0.clone(), groups: given(&table.groups_header) }),
            ..Door::default()
        })
    }

    pub fn provider(&self, source: &Source) -> Result<Option<Provider>> {
        let Some((span, table)) = self.oidc.as_ref().map(|table| (table.span(), table.get_ref())) else {
            return Ok(None);
        };
        let client_secret = table.client_secret.as_ref().map(|secret| secret.build(source));
        client_secret
            .iter()
            .try_for_each(|secret| secret.reveal().map(drop))
            .map_err(|cause| source.fault(span, cause))?;
        Ok(Some(Provider {
            issuer: table.issuer.0.0.clone(),
            client_id: table.client_id.clone(),
            client_secret,
            scopes: table.scopes.clone().unwrap_or_else(|| ["profile", "email"].map(String::from).into()),
            name_claim: table.name_claim.clone().unwrap_or_else(|| "email".to_owned()),
            groups_claim: table.groups_claim.clone().unwrap_or_else(|| "groups".to_owned()),
        }))
    }
}

fn mapping(table: &GrantTable) -> Result<Mapping, &'static str> {
    let grant = Grant { role: table.role, teams: table.teams.clone(), clusters: table.clusters.clone() };
    check_grant(&grant)?;
    match table.users.is_empty() && table.groups.is_empty() {
        true => Err("a grant needs `users` or `groups`; `users = [\"*\"]` is everyone"),
        false => Ok(Mapping { users: table.users.clone(), groups: table.groups.clone(), grant }),
    }
}

/// The first of these teams and clusters that does not exist, in words. `--brokers` may yet add the default cluster.
pub fn unknown_limit(
    teams: &[String],
    clusters: &[String],
    known: &[ClusterSettings],
    policy: &Policy,
) -> Option<String> {
    let team = teams.iter().find(|name| policy.teams.iter().all(|team| *team.team.name != ***name));
    let cluster =
        clusters.iter().find(|name| *name != DEFAULT_CLUSTER && known.iter().all(|cluster| *cluster.name != ***name));
    team.map(|name| format!("team `{name}`")).or(cluster.map(|name| format!("cluster `{name}`")))
}
