//! The clusters: that of the flags or the top of the file, and those of its `[[cluster]]` tables.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use tidemark_core::access::Openness;
use tidemark_core::{Filter, GroupRule, Pattern, Rules};
use tidemark_engine::{Bootstrap, ClusterSettings, CollectorSettings, Connection, ZooKeeper};
use tidemark_types::{Millis, SECOND};

use super::file::{self, File};
use super::source::{Text, all, given};
use super::values::{Brokers, ZooKeeperAddress, ZooKeeperPath};
use super::{DEFAULT_CLUSTER, refresh, span};
use crate::cli::{ReachFlags, ServeFlags};

pub const NO_CLUSTER: &str = "there is no cluster; give --brokers HOST:PORT, or a --config file that names one";

/// Where one cluster is.
struct Place {
    brokers: Option<Brokers>,
    zk: Option<ZooKeeperAddress>,
    storm_base: Option<ZooKeeperPath>,
}

pub fn all_clusters(flags: &ServeFlags, file: &File) -> Result<Vec<ClusterSettings>> {
    let reach = &flags.reach;
    let top = Place {
        brokers: reach.brokers.clone().or(given(&file.brokers)),
        zk: reach.zk.clone().or(given(&file.zk)),
        storm_base: reach.storm_base.clone().or(given(&file.storm_base)),
    };
    let default = (top.brokers.is_some() || top.zk.is_some()).then(|| cluster(flags, file, top, None));
    let named = file.cluster.iter().map(|table| {
        let place =
            Place { brokers: given(&table.brokers), zk: given(&table.zk), storm_base: given(&table.storm_base) };
        cluster(flags, file, place, Some(table))
    });
    let clusters = default.into_iter().chain(named).collect::<Result<Vec<_>>>()?;
    check_names(clusters.iter().map(|cluster| &*cluster.name))?;
    Ok(clusters)
}

/// The one that is named, or that of the flags, or the only one.
pub fn choose(mut all: Vec<ClusterSettings>, reach: &ReachFlags, name: Option<&str>) -> Result<ClusterSettings> {
    ensure!(!all.is_empty(), NO_CLUSTER);
    let name = name.or((reach.brokers.is_some() || reach.zk.is_some()).then_some(DEFAULT_CLUSTER));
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

fn cluster(flags: &ServeFlags, file: &File, place: Place, table: Option<&file::Cluster>) -> Result<ClusterSettings> {
    let name = table.map_or(DEFAULT_CLUSTER, |table| &table.name);
    let zookeeper = place.zk.map(|address| zookeeper(&flags.reach, address, place.storm_base));
    let bootstrap =
        place.brokers.map(|brokers| Bootstrap::Brokers(brokers.0)).or(zookeeper.clone().map(Bootstrap::ZooKeeper));
    let collector = CollectorSettings {
        connection: Connection::new(bootstrap.ok_or_else(|| anyhow!("the cluster `{name}` needs `brokers` or `zk`"))?),
        zookeeper,
        refresh: lasting(refresh(flags, file)?),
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
    };
    let openness = match flags.allow_changes || file.allow_changes {
        _ if table.is_some_and(|table| table.read_only) => Openness::ReadOnly,
        true => Openness::Open,
        false => Openness::NotAllowed,
    };
    Ok(ClusterSettings { name: name.into(), collector, rules: rules(flags, file), openness })
}

fn lasting(span: Millis) -> Duration {
    Duration::from_millis(span as u64)
}

fn zookeeper(reach: &ReachFlags, address: ZooKeeperAddress, storm_base: Option<ZooKeeperPath>) -> ZooKeeper {
    let [session_timeout, connection_timeout] = [reach.zk_session_timeout, reach.zk_connection_timeout]
        .map(|given| lasting(given.map_or(30 * SECOND, |span| span.0)));
    let storm_base = storm_base.map_or("/stormconsumers".to_owned(), |path| path.0);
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

fn patterns(flag: &[Pattern], setting: &[Text<Pattern>]) -> Vec<Pattern> {
    if flag.is_empty() { all(setting) } else { flag.to_vec() }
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
