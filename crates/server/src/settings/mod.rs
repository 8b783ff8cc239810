//! Puts the settings together: flags and variables win over the file, and the file over the defaults.

mod access;
mod alerting;
mod file;
mod receiver;
mod reload;
mod rule;
mod source;
mod tls;
pub mod values;

use std::collections::BTreeSet;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tidemark_core::access::Openness;
use tidemark_core::{Filter, GroupRule, Pattern, Rules};
use tidemark_engine::{ClusterSettings, CollectorSettings, Connection};
use tidemark_types::{DAY, Millis, SECOND};

use self::alerting::Fixed;
pub use self::alerting::rules_to_try;
use self::file::File;
use self::reload::Files;
pub use self::source::Source;
use self::source::{Text, all, given};
use self::tls::TlsFiles;
use self::values::{BasePath, Brokers, Listen, Span, WebAddress};
use crate::cli::ServeFlags;
use crate::http::{Door, Provider};

pub const DEFAULT_CLUSTER: &str = "default";
const NO_CLUSTER: &str = "there is no cluster; give --brokers HOST:PORT, or a --config file that names one";
const MIN_REFRESH: Millis = 100;

#[derive(Debug)]
pub struct Settings {
    pub listen: Listen,
    pub base_path: BasePath,
    pub public_url: Option<WebAddress>,
    pub files: Files,
    pub door: Door,
    pub provider: Option<Provider>,
    pub tls: Option<TlsFiles>,
    pub engine: tidemark_engine::Settings,
}

impl Settings {
    /// Where links in messages lead. `--public-url` may be given with the base path or without.
    pub fn link_base(&self, bound: &str) -> String {
        let origin = self.public_url.as_ref().map_or(bound, |url| &url.0);
        let (origin, base) = (origin.trim_end_matches('/'), &self.base_path.0);
        format!("{}{base}", origin.strip_suffix(base).unwrap_or(origin))
    }
}

fn read(flags: &ServeFlags) -> Result<(Source, File)> {
    let source = flags.config.as_deref().map(Source::read).transpose()?.unwrap_or_default();
    let file = source.parse()?;
    Ok((source, file))
}

pub fn resolve(flags: &ServeFlags, needs_cluster: bool) -> Result<Settings> {
    let (source, file) = read(flags)?;
    let (refresh, retain) = (refresh(flags, &file)?, span(flags.retain, &file.retain).unwrap_or(30 * DAY));
    ensure!(retain >= refresh, "--retain must be at least as long as --refresh");
    let clusters = clusters(flags, &file)?;
    ensure!(!clusters.is_empty() || !needs_cluster, NO_CLUSTER);
    let fixed = Fixed {
        clusters: clusters.iter().map(|cluster| cluster.name.clone()).collect(),
        webhook: flags.webhook.clone(),
        heartbeat: flags.heartbeat.clone(),
    };
    let (files, alerting) = Files::load(fixed, flags.config.clone().zip(Some(teams_folder(&source, &file)?)))?;
    let (database, access) = (database(flags, &file)?, file.auth.access(&source, flags, retain)?);
    let public_url = flags.public_url.clone().or(given(&file.public_url));
    let hosts =
        public_url.iter().map(WebAddress::host).chain(file.allowed_hosts.clone()).map(|host| host.to_lowercase());
    Ok(Settings {
        listen: flags.listen.clone().or(given(&file.listen)).unwrap_or_else(|| Listen("127.0.0.1:8080".to_owned())),
        base_path: flags.base_path.clone().or(given(&file.base_path)).unwrap_or_default(),
        door: Door { hosts: hosts.collect(), ..file.auth.door(&source)? },
        provider: file.auth.provider(&source)?,
        tls: tls(flags, &source, &file)?,
        public_url,
        files,
        engine: tidemark_engine::Settings { database, retain, clusters, alerting, access, public_url: String::new() },
    })
}

/// For a command that must work without the server's secrets, as must `one_cluster`.
pub fn database_of(flags: &ServeFlags) -> Result<PathBuf> {
    database(flags, &read(flags)?.1)
}

/// The one that is named, or that of `--brokers`, or the only one.
pub fn one_cluster(flags: &ServeFlags, name: Option<&str>) -> Result<ClusterSettings> {
    let mut all = clusters(flags, &read(flags)?.1)?;
    ensure!(!all.is_empty(), NO_CLUSTER);
    let name = name.or(flags.brokers.as_ref().map(|_| DEFAULT_CLUSTER));
    match all.iter().position(|cluster| name.map_or(all.len() == 1, |name| *cluster.name == *name)) {
        Some(index) => {
            let mut chosen = all.swap_remove(index);
            // `--brokers` must not be a way around `read_only`.
            let addresses = |cluster: &ClusterSettings| {
                BTreeSet::from_iter(cluster.collector.connection.brokers.split(',').map(str::to_owned))
            };
            let is_the_same = |other: &&ClusterSettings| !addresses(other).is_disjoint(&addresses(&chosen));
            if let Some(closed) = all.iter().filter(is_the_same).find(|other| other.openness == Openness::ReadOnly) {
                chosen = closed.clone();
            }
            Ok(chosen)
        }
        None => bail!(
            "--cluster must be one of {}",
            all.iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().join(", ")
        ),
    }
}

fn refresh(flags: &ServeFlags, file: &File) -> Result<Millis> {
    let refresh = span(flags.refresh, &file.refresh).unwrap_or(10 * SECOND);
    ensure!(refresh >= MIN_REFRESH, "--refresh must be at least {MIN_REFRESH}ms");
    Ok(refresh)
}

fn tls(flags: &ServeFlags, source: &Source, file: &File) -> Result<Option<TlsFiles>> {
    let path = |flag: &Option<PathBuf>, setting: &Option<PathBuf>| {
        flag.clone().or_else(|| Some(source.beside(setting.as_ref()?)))
    };
    match (path(&flags.tls_cert, &file.tls_cert), path(&flags.tls_key, &file.tls_key)) {
        (Some(certificate), Some(key)) => Ok(Some(TlsFiles { certificate, key })),
        (None, None) => Ok(None),
        _ => bail!("HTTPS needs both --tls-cert and --tls-key"),
    }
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

fn clusters(flags: &ServeFlags, file: &File) -> Result<Vec<ClusterSettings>> {
    let refresh = refresh(flags, file)?;
    let cluster = |name: &str, brokers: &Brokers, read_only| ClusterSettings {
        name: name.into(),
        collector: collector(flags, file, brokers, refresh),
        rules: rules(flags, file),
        openness: match flags.allow_changes || file.allow_changes {
            _ if read_only => Openness::ReadOnly,
            true => Openness::Open,
            false => Openness::NotAllowed,
        },
    };
    let default =
        flags.brokers.clone().or(given(&file.brokers)).map(|brokers| cluster(DEFAULT_CLUSTER, &brokers, false));
    let named = file.cluster.iter().map(|table| cluster(&table.name, &table.brokers.0, table.read_only));
    let clusters: Vec<_> = default.into_iter().chain(named).collect();
    check_names(clusters.iter().map(|cluster| &*cluster.name))?;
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
