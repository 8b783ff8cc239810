//! Puts the settings together: flags and variables win over the file, and the file over the defaults.

mod file;
pub mod values;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tidemark_core::{Filter, GroupRule, Pattern, Rules};
use tidemark_engine::{ClusterSettings, CollectorSettings, Connection};
use tidemark_types::{DAY, Millis, SECOND, Team};

use self::file::{File, Text};
use self::values::{BasePath, Brokers, Listen, Span};
use crate::cli::ServeFlags;

const DEFAULT_CLUSTER: &str = "default";
const MIN_REFRESH: Millis = 100;

#[derive(Debug)]
pub struct Settings {
    pub listen: Listen,
    pub base_path: BasePath,
    pub engine: tidemark_engine::Settings,
}

pub fn resolve(flags: ServeFlags) -> Result<Settings> {
    let file = flags.config.as_deref().map(file::read).transpose()?.unwrap_or_default();
    let refresh = span(flags.refresh, &file.refresh).unwrap_or(10 * SECOND);
    let retain = span(flags.retain, &file.retain).unwrap_or(30 * DAY);
    ensure!(refresh >= MIN_REFRESH, "--refresh must be at least {MIN_REFRESH}ms");
    ensure!(retain >= refresh, "--retain must be at least as long as --refresh");
    let brokers = clusters(&flags, &file)?;
    check_teams(&file, &brokers)?;
    let clusters = brokers.into_iter().map(|(name, brokers)| ClusterSettings {
        collector: collector(&flags, &file, brokers, refresh),
        rules: rules(&flags, &file, name),
        name: name.into(),
    });
    let teams = file.team.iter().map(|team| Team {
        name: team.name.as_str().into(),
        contact: team.contact.clone(),
        runbook: given(&team.runbook).map(|address| address.0),
    });
    Ok(Settings {
        listen: flags.listen.clone().or(given(&file.listen)).unwrap_or_else(|| Listen("127.0.0.1:8080".to_owned())),
        base_path: flags.base_path.clone().or(given(&file.base_path)).unwrap_or_default(),
        engine: tidemark_engine::Settings {
            database: database(&flags, &file)?,
            retain,
            clusters: clusters.collect(),
            teams: teams.collect(),
        },
    })
}

fn given<T: Clone>(setting: &Option<Text<T>>) -> Option<T> {
    setting.as_ref().map(|text| text.0.clone())
}

fn span(flag: Option<Span>, setting: &Option<Text<Span>>) -> Option<Millis> {
    flag.or(given(setting)).map(|span| span.0)
}

fn patterns(flag: &[Pattern], setting: &[Text<Pattern>]) -> Vec<Pattern> {
    if flag.is_empty() { setting.iter().map(|text| text.0.clone()).collect() } else { flag.to_vec() }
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
    ensure!(
        !clusters.is_empty(),
        "there is no cluster to watch; give --brokers HOST:PORT, or a --config file that names one"
    );
    check_names("cluster", clusters.iter().map(|(name, _)| *name))?;
    Ok(clusters)
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(!name.trim().is_empty(), "a {what} has an empty name");
        ensure!(seen.insert(name), "two {what}s are named `{name}`");
    }
    Ok(())
}

fn check_teams(file: &File, clusters: &[(&str, &Brokers)]) -> Result<()> {
    for team in &file.team {
        if let Some(unknown) = team.clusters.iter().find(|name| clusters.iter().all(|(known, _)| known != name)) {
            bail!("team `{}` names the cluster `{unknown}`, which is not in the settings", team.name);
        }
    }
    check_names("team", file.team.iter().map(|team| team.name.as_str()))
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

fn rules(flags: &ServeFlags, file: &File, cluster: &str) -> Rules {
    let defaults = Rules::default();
    let groups = file.group.iter().map(|group| GroupRule {
        pattern: group.pattern.0.clone(),
        stall_after: span(None, &group.stall_after),
        allowed_lag: group.allowed_lag.map(i64::from),
        runs_every: span(None, &group.runs_every),
    });
    let teams =
        file.team.iter().filter(|team| team.clusters.is_empty() || team.clusters.iter().any(|name| name == cluster));
    Rules {
        stall_after: span(flags.stall_after, &file.stall_after).unwrap_or(defaults.stall_after),
        dormant_after: span(flags.dormant_after, &file.dormant_after).unwrap_or(defaults.dormant_after),
        groups: groups.collect(),
        teams: teams.map(|team| (team.name.as_str().into(), patterns(&[], &team.groups))).collect(),
    }
}
