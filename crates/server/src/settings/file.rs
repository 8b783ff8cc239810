//! The structure of the TOML settings file.

use std::path::PathBuf;

use serde::Deserialize;
use tidemark_adapters::metrics::Page;
use tidemark_adapters::offset_monitor::graphite::PluginArguments;
use tidemark_core::Pattern;
use toml::Spanned;

use super::auth::Auth;
use super::receiver::{Receiver, SecretSetting};
use super::rule::{HoldValue, Names, Rule};
use super::source::Text;
use crate::values::{BasePath, Brokers, HttpUrl, ListenAddress, PositiveDuration, ZooKeeperAddress, ZooKeeperPath};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub brokers: Option<Text<Brokers>>,
    pub zk: Option<Text<ZooKeeperAddress>>,
    pub storm_base: Option<Text<ZooKeeperPath>>,
    pub command_config: Option<PathBuf>,
    pub security_protocol: Option<String>,
    pub jaas_config: Option<PathBuf>,
    pub cluster_id: Option<String>,
    pub listen: Option<Text<ListenAddress>>,
    pub db: Option<String>,
    pub refresh: Option<Text<PositiveDuration>>,
    pub retain: Option<Text<PositiveDuration>>,
    pub stall_after: Option<Text<PositiveDuration>>,
    pub dormant_after: Option<Text<PositiveDuration>>,
    pub base_path: Option<Text<BasePath>>,
    pub public_url: Option<Text<HttpUrl>>,
    pub include_groups: Vec<Text<Pattern>>,
    pub exclude_groups: Vec<Text<Pattern>>,
    pub include_topics: Vec<Text<Pattern>>,
    pub exclude_topics: Vec<Text<Pattern>>,
    pub follow: Option<bool>,
    pub probe: Option<bool>,
    pub metrics_page: Option<Text<Page>>,
    pub partition_metrics: bool,
    pub graphite: Option<Text<PluginArguments>>,
    pub log_format: Option<crate::log::Format>,
    pub allow_changes: bool,
    pub allowed_hosts: Vec<String>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub auth: Auth,
    pub webhook: Option<Spanned<SecretSetting>>,
    pub heartbeat: Option<Spanned<SecretSetting>>,
    pub teams_folder: Option<PathBuf>,
    pub alerts: Alerts,
    pub cluster: Vec<Cluster>,
    pub group: Vec<Group>,
    pub team: Vec<Spanned<Team>>,
    pub rule: Vec<Spanned<Rule>>,
    pub receiver: Vec<Spanned<Receiver>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub receivers: Option<Names>,
    pub health_receivers: Option<Names>,
    pub remind_every: Option<Text<PositiveDuration>>,
    pub heartbeat_every: Option<Text<PositiveDuration>>,
    pub fire_after: Option<Text<HoldValue>>,
    pub clear_after: Option<Text<HoldValue>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub name: String,
    pub brokers: Option<Text<Brokers>>,
    pub zk: Option<Text<ZooKeeperAddress>>,
    pub storm_base: Option<Text<ZooKeeperPath>>,
    pub command_config: Option<PathBuf>,
    pub security_protocol: Option<String>,
    pub jaas_config: Option<PathBuf>,
    pub cluster_id: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    // Each field below overrides the flag and the top-level setting of the same name.
    pub refresh: Option<Text<PositiveDuration>>,
    pub include_groups: Option<Vec<Text<Pattern>>>,
    pub exclude_groups: Option<Vec<Text<Pattern>>>,
    pub include_topics: Option<Vec<Text<Pattern>>>,
    pub exclude_topics: Option<Vec<Text<Pattern>>>,
    pub follow: Option<bool>,
    pub probe: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub pattern: Text<Pattern>,
    pub stall_after: Option<Text<PositiveDuration>>,
    pub allowed_lag: Option<u32>,
    pub runs_every: Option<Text<PositiveDuration>>,
}

/// A `[[team]]` table, or the whole of a team's own file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    /// Defaults to the name of the team's file, without its extension.
    pub name: Option<String>,
    pub groups: Vec<Text<Pattern>>,
    /// An empty list means all clusters.
    #[serde(default)]
    pub clusters: Names,
    pub contact: Option<String>,
    pub runbook: Option<Text<HttpUrl>>,
    pub receivers: Option<Names>,
    #[serde(default)]
    pub rule: Vec<Spanned<Rule>>,
    #[serde(default)]
    pub receiver: Vec<Spanned<Receiver>>,
}

/// A file of rules for a backtest.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub rule: Vec<Spanned<Rule>>,
}
