//! The clusters: that of the flags or the top of the file, and those of its `[[cluster]]` tables.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use tidemark_core::access::Openness;
use tidemark_core::{Filter, GroupRule, Pattern, Rules};
use tidemark_engine::{Bootstrap, ClusterSettings, CollectorSettings, Connection, Profile, Security, ZooKeeper};
use tidemark_notify::one_line;
use tidemark_types::{Millis, SECOND};

use super::file::{self, File};
use super::source::{Source, Text, all, given};
use super::values::{Brokers, ZooKeeperAddress};
use super::{DEFAULT_CLUSTER, refresh, span};
use crate::cli::{ReachFlags, ServeFlags};

pub const NO_CLUSTER: &str = "there is no cluster; give --brokers HOST:PORT, or a --config file that names one";

pub fn all_clusters(flags: &ServeFlags, source: &Source, file: &File) -> Result<Vec<ClusterSettings>> {
    let (reach, beside) = (flags.reach.clone(), |path: &Option<PathBuf>| path.as_ref().map(|path| source.beside(path)));
    let top = ReachFlags {
        brokers: reach.brokers.or(given(&file.brokers)),
        zk: reach.zk.or(given(&file.zk)),
        storm_base: reach.storm_base.or(given(&file.storm_base)),
        command_config: reach.command_config.or(beside(&file.command_config)),
        security_protocol: reach.security_protocol.or(file.security_protocol.clone()),
        jaas_config: reach.jaas_config.or(beside(&file.jaas_config)).or_else(jaas_file_of_java),
        cluster_id: reach.cluster_id.or(file.cluster_id.clone()),
        ..reach
    };
    let default = top.names_a_cluster().then(|| cluster(flags, file, top, None));
    // No cluster is ever sent another's credentials.
    let named = file.cluster.iter().map(|table| {
        let own = ReachFlags {
            brokers: given(&table.brokers),
            zk: given(&table.zk),
            storm_base: given(&table.storm_base),
            command_config: beside(&table.command_config),
            security_protocol: table.security_protocol.clone(),
            jaas_config: beside(&table.jaas_config),
            cluster_id: table.cluster_id.clone(),
            ..ReachFlags::default()
        };
        cluster(flags, file, own, Some(table))
    });
    let clusters = default.into_iter().chain(named).collect::<Result<Vec<_>>>()?;
    check_names(clusters.iter().map(|cluster| &*cluster.name))?;
    Ok(clusters)
}

fn jaas_file_of_java() -> Option<PathBuf> {
    let options = ["KAFKA_OPTS", "JAVA_OPTS", "JAVA_TOOL_OPTIONS"]
        .into_iter()
        .filter_map(|name| shlex::split(&std::env::var(name).ok()?));
    options.flatten().find_map(|option| Some(option.strip_prefix("-Djava.security.auth.login.config=")?.into()))
}

/// Opens the files of its connection, and logs the settings in them that have no effect.
pub fn check_connection(cluster: &ClusterSettings) -> Result<Profile> {
    let profile =
        cluster.collector.connection.check_files().map_err(|cause| anyhow!("cluster `{}`: {cause}", cluster.name))?;
    if !profile.unused.is_empty() {
        tracing::warn!(
            "cluster `{}`: these settings have no effect: {}",
            cluster.name,
            one_line(&profile.unused.join(", "))
        );
    }
    Ok(profile)
}

/// The one that is named, or that of the flags, or the only one.
pub fn choose(mut all: Vec<ClusterSettings>, reach: &ReachFlags, name: Option<&str>) -> Result<ClusterSettings> {
    ensure!(!all.is_empty(), NO_CLUSTER);
    let name = name.or(reach.names_a_cluster().then_some(DEFAULT_CLUSTER));
    let Some(index) = all.iter().position(|cluster| name.map_or(all.len() == 1, |name| *cluster.name == *name)) else {
        bail!("--cluster must be one of {}", all.iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().join(", "));
    };
    let chosen = all.swap_remove(index);
    // `--brokers` must not be a way around `read_only`.
    let addresses = |cluster: &ClusterSettings| {
        BTreeSet::from_iter(cluster.collector.connection.addresses().split(',').map(str::to_owned))
    };
    let is_the_same = |other: &ClusterSettings| !addresses(other).is_disjoint(&addresses(&chosen));
    Ok(all.into_iter().find(|other| other.openness == Openness::ReadOnly && is_the_same(other)).unwrap_or(chosen))
}

fn cluster(
    flags: &ServeFlags,
    file: &File,
    reach: ReachFlags,
    table: Option<&file::Cluster>,
) -> Result<ClusterSettings> {
    let name = table.map_or(DEFAULT_CLUSTER, |table| &table.name);
    let zookeeper = reach.zk.clone().map(|address| zookeeper(&reach, address));
    let filter = |own: fn(&file::Cluster) -> &Option<Vec<Text<Pattern>>>,
                  flag: &[Pattern],
                  setting: &[Text<Pattern>]| match table.and_then(|table| own(table).as_ref()) {
        Some(own) => all(own),
        None if flag.is_empty() => all(setting),
        None => flag.to_vec(),
    };
    let collector = CollectorSettings {
        cluster_id: reach.cluster_id.clone(),
        connection: connection(reach, zookeeper.clone()).map_err(|cause| anyhow!("cluster `{name}`: {cause}"))?,
        zookeeper,
        refresh: lasting(refresh(table.and_then(|table| given(&table.refresh)).or(flags.refresh), file)?),
        groups: Filter {
            include: filter(|own| &own.include_groups, &flags.include_groups, &file.include_groups),
            exclude: filter(|own| &own.exclude_groups, &flags.exclude_groups, &file.exclude_groups),
        },
        topics: Filter {
            include: filter(|own| &own.include_topics, &flags.include_topics, &file.include_topics),
            exclude: filter(|own| &own.exclude_topics, &flags.exclude_topics, &file.exclude_topics),
        },
        follow: table.and_then(|table| table.follow).or(flags.follow).or(file.follow).unwrap_or(true),
        probe: table.and_then(|table| table.probe).or(flags.probe).or(file.probe).unwrap_or(true),
    };
    let openness = match flags.allow_changes.unwrap_or(file.allow_changes) {
        _ if table.is_some_and(|table| table.read_only) => Openness::ReadOnly,
        true => Openness::Open,
        false => Openness::NotAllowed,
    };
    Ok(ClusterSettings { name: name.into(), collector, rules: rules(flags, file), openness })
}

fn connection(reach: ReachFlags, zookeeper: Option<ZooKeeper>) -> Result<Connection, String> {
    let security = Security {
        command_config: reach.command_config,
        jaas_file: reach.jaas_config,
        protocol: reach.security_protocol,
    };
    let bootstrap = match (reach.brokers, zookeeper) {
        (Some(brokers), _) => Bootstrap::Brokers(brokers.0),
        (None, Some(zookeeper)) => Bootstrap::ZooKeeper(zookeeper),
        (None, None) => {
            let listed = Profile::read(&security)?
                .brokers
                .ok_or("it needs brokers, `zk`, or `bootstrap.servers` in its command config")?;
            Bootstrap::Listed(listed.parse::<Brokers>()?.0)
        }
    };
    Ok(Connection::new(bootstrap, security))
}

fn lasting(span: Millis) -> Duration {
    Duration::from_millis(span as u64)
}

fn zookeeper(reach: &ReachFlags, address: ZooKeeperAddress) -> ZooKeeper {
    let [session_timeout, connection_timeout] = [reach.zk_session_timeout, reach.zk_connection_timeout]
        .map(|given| lasting(given.map_or(30 * SECOND, |span| span.0)));
    let storm_base = reach.storm_base.clone().map_or("/stormconsumers".to_owned(), |path| path.0);
    ZooKeeper { address: address.0, session_timeout, connection_timeout, storm_base }
}

fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(!name.trim().is_empty(), "a cluster has an empty name");
        ensure!(seen.insert(name), "two clusters are named `{name}`");
    }
    Ok(())
}

pub fn rules(flags: &ServeFlags, file: &File) -> Rules {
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
