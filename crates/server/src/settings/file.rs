//! The TOML file of settings.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer};
use tidemark_core::Pattern;

use super::values::{BasePath, Brokers, Listen, Span, WebAddress};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub brokers: Option<Text<Brokers>>,
    pub listen: Option<Text<Listen>>,
    pub db: Option<PathBuf>,
    pub refresh: Option<Text<Span>>,
    pub retain: Option<Text<Span>>,
    pub stall_after: Option<Text<Span>>,
    pub dormant_after: Option<Text<Span>>,
    pub base_path: Option<Text<BasePath>>,
    pub include_groups: Vec<Text<Pattern>>,
    pub exclude_groups: Vec<Text<Pattern>>,
    pub include_topics: Vec<Text<Pattern>>,
    pub exclude_topics: Vec<Text<Pattern>>,
    pub follow: Option<bool>,
    pub probe: Option<bool>,
    pub cluster: Vec<Cluster>,
    pub group: Vec<Group>,
    pub team: Vec<Team>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub name: String,
    pub brokers: Text<Brokers>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub pattern: Text<Pattern>,
    pub stall_after: Option<Text<Span>>,
    pub allowed_lag: Option<u32>,
    pub runs_every: Option<Text<Span>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub name: String,
    pub groups: Vec<Text<Pattern>>,
    /// Names of clusters; none means all.
    #[serde(default)]
    pub clusters: Vec<String>,
    pub contact: Option<String>,
    pub runbook: Option<Text<WebAddress>>,
}

/// A value that is written as it would be on the command line.
#[derive(Debug)]
pub struct Text<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Text).map_err(serde::de::Error::custom)
    }
}

pub fn read(path: &Path) -> Result<File> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| anyhow!("cannot read the settings in {}: {error}", path.display()))?;
    toml::from_str(&text).map_err(|error| {
        let before = text.as_bytes().iter().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|byte| **byte == b'\n').count() + 1;
        anyhow!("{}, line {line}: {}", path.display(), error.message().trim().replace('\n', "; "))
    })
}
