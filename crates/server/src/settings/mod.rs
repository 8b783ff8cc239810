//! Puts the settings together: flags and variables win over the file, and the file over the defaults.

mod alerting;
mod file;
mod receiver;
mod reload;
mod rule;
mod source;
pub mod values;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use tidemark_core::{Filter, GroupRule, Pattern, Rules};
use tidemark_engine::{ClusterSettings, CollectorSettings, Connection};
use tidemark_types::{DAY, Millis, SECOND};

use self::alerting::Fixed;
pub use self::alerting::rules_to_try;
use self::file::File;
use self::reload::Files;
pub use self::source::Source;
use self::source::{Text, all, given};
use self::values::{BasePath, Brokers, Listen, Span, WebAddress};
use crate::cli::ServeFlags;

const DEFAULT_CLUSTER: &str = "default";
const MIN_REFRESH: Millis = 100;

#[derive(Debug)]
pub struct Settings {
    pub listen: Listen,
    pub base_path: BasePath,
    pub public_url: Option<WebAddress>,
    pub files: Files,
    pub engine: tidemark_engine::Settings,
}

impl Settings {
    /// Where links in messages lead. `--public-url` may be given with the base path or without.
    pub fn link_base(&self, bound: SocketAddr) -> String {
        let origin = self.public_url.as_ref().map_or_else(|| format!("http://{bound}"), |url| url.0.clone());
        let (origin, base) = (origin.trim_end_matches('/'), &self.base_path.0);
        format!("{}{base}", origin.strip_suffix(base).unwrap_or(origin))
    }
}

pub fn resolve(flags: &ServeFlags, needs_cluster: bool) -> Result<Settings> {
    let source = flags.config.as_deref().map(Source::read).transpose()?.unwrap_or_default();
    let file: File = source.parse()?;
    let refresh = span(flags.refresh, &file.refresh).unwrap_or(10 * SECOND);
    let retain = span(flags.retain, &file.retain).unwrap_or(30 * DAY);
    ensure!(refresh >= MIN_REFRESH, "--refresh must be at least {MIN_REFRESH}ms");
    ensure!(retain >= refresh, "--retain must be at least as long as --refresh");

    let brokers = clusters(flags, &file)?;
    ensure!(
        !brokers.is_empty() || !needs_cluster,
        "there is no cluster to watch; give --brokers HOST:PORT, or a --config file that names one"
    );
    let fixed = Fixed {
        clusters: brokers.iter().map(|(name, _)| (*name).into()).collect(),
        webhook: flags.webhook.clone(),
        heartbeat: flags.heartbeat.clone(),
    };
    let (files, alerting) = Files::load(fixed, flags.config.clone().zip(Some(teams_folder(&source, &file)?)))?;
    let clusters = brokers.into_iter().map(|(name, brokers)| ClusterSettings {
        collector: collector(flags, &file, brokers, refresh),
        rules: rules(flags, &file),
        name: name.into(),
    });
    let database = database(flags, &file)?;
    Ok(Settings {
        listen: flags.listen.clone().or(given(&file.listen)).unwrap_or_else(|| Listen("127.0.0.1:8080".to_owned())),
        base_path: flags.base_path.clone().or(given(&file.base_path)).unwrap_or_default(),
        public_url: flags.public_url.clone().or(given(&file.public_url)),
        files,
        engine: tidemark_engine::Settings {
            database,
            retain,
            clusters: clusters.collect(),
            alerting,
            public_url: String::new(),
        },
    })
}

/// The usual one need not exist; one that is named must, or a misspelling would leave every team unpaged.
fn teams_folder(source: &Source, file: &File) -> Result<PathBuf> {
    let folder = source.beside(file.teams_folder.as_deref().unwrap_or("teams".as_ref()));
    ensure!(
        file.teams_folder.is_none() || folder.is_dir(),
        "`teams_folder` names {}, which is no folder",
        folder.display()
    );
    Ok(folder)
}

fn span(flag: Option<Span>, setting: &Option<Text<Span>>) -> Option<Millis> {
    flag.or(given(setting)).map(|span| span.0)
}

fn patterns(flag: &[Pattern], setting: &[Text<Pattern>]) -> Vec<Pattern> {
    if flag.is_empty() { all(setting) } else { flag.to_vec() }
}

fn database(flags: &ServeFlags, file: &File) -> Result<PathBuf> {
    let path = flags.db.clone().or(file.db.clone()).unwrap_or_else(|| "tidemark.db".into());
    let text = path.to_string_lossy();
    // SQLite would take these for something other than a file, and the history would vanish.
    let is_special = text.is_empty() || text.contains("://") || text.starts_with("file:") || text == ":memory:";
    ensure!(!is_special, "--db must be the path of a SQLite file");
    Ok(path)
}

fn clusters<'a>(flags: &'a ServeFlags, file: &'a File) -> Result<Vec<(&'a str, &'a Brokers)>> {
    let default =
        flags.brokers.as_ref().or(file.brokers.as_ref().map(|text| &text.0)).map(|brokers| (DEFAULT_CLUSTER, brokers));
    let clusters: Vec<_> = default
        .into_iter()
        .chain(file.cluster.iter().map(|cluster| (cluster.name.as_str(), &cluster.brokers.0)))
        .collect();

    check_names(clusters.iter().map(|(name, _)| *name))?;
    Ok(clusters)
}

fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(!name.trim().is_empty(), "a cluster has an empty name");
        ensure!(seen.insert(name), "two clusters are named `{name}`");
    }
    Ok(())
}

fn collector(flags: &ServeFlags, file: &File, brokers: &Brokers, refresh: Millis) -> CollectorSettings {
    CollectorSettings {
        connection: Connection { brokers: brokers.0.clone() },
        refresh: Duration::from_millis(refresh as u64),
        groups: Filter {
            include: patterns(&flags.include_groups, &file.include_groups),
            exclude: patterns(&flags.exclude_groups, &file.exclude_groups),
        },
        topics: Filter {
            include: patterns(&flags.include_topics, &file.include_topics),
            exclude: patterns(&flags.exclude_topics, &file.exclude_topics),
        },
        follow: flags.follow.or(file.follow).unwrap_or(true),
        probe: flags.probe.or(file.probe).unwrap_or(true),
    }
}

fn rules(flags: &ServeFlags, file: &File) -> Rules {
    let defaults = Rules::default();
    let groups = file.group.iter().map(|group| GroupRule {
        pattern: group.pattern.0.clone(),
        stall_after: span(None, &group.stall_after),
        allowed_lag: group.allowed_lag.map(i64::from),
        runs_every: span(None, &group.runs_every),
    });

    Rules {
        stall_after: span(flags.stall_after, &file.stall_after).unwrap_or(defaults.stall_after),
        dormant_after: span(flags.dormant_after, &file.dormant_after).unwrap_or(defaults.dormant_after),
        groups: groups.collect(),
        teams: Vec::new(),
    }
}
