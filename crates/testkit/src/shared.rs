//! The brokers that tests share. `./x test` starts them once. A test that runs without it starts its own.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::Result;

use crate::broker::{Cluster, ClusterOptions};
use crate::clients::Kafka;
use crate::distribution::OLDEST;
use crate::zookeeper::ZooKeeper;

/// The name does not start with `TIDEMARK_`, because Tidemark would read it as a setting.
fn address_env_var(version: &str) -> String {
    format!("TESTKIT_KAFKA_{}", version.replace('.', "_"))
}

const ZOOKEEPER_ENV_VAR: &str = "TESTKIT_ZOOKEEPER";

pub fn shared_kafka(version: &'static str) -> Kafka {
    Kafka::new(
        &std::env::var(address_env_var(version)).unwrap_or_else(|_| start_here(version, Cluster::address)),
        version,
    )
}

/// The ZooKeeper of the shared broker of the oldest version.
pub fn shared_zookeeper() -> ZooKeeper {
    ZooKeeper::new(&std::env::var(ZOOKEEPER_ENV_VAR).unwrap_or_else(|_| start_here(OLDEST, Cluster::quorum_address)))
}

/// Starts a cluster of this version once per process, and returns one of its addresses.
fn start_here(version: &'static str, address: fn(&Cluster) -> String) -> String {
    static STARTED_HERE: LazyLock<Mutex<HashMap<&str, Cluster>>> = LazyLock::new(Mutex::default);
    let start = || Cluster::start(&ClusterOptions { version, ..ClusterOptions::default() }).expect("Kafka starts");
    address(STARTED_HERE.lock().unwrap_or_else(PoisonError::into_inner).entry(version).or_insert_with(start))
}

pub struct SharedBrokers(Vec<(&'static str, Cluster)>);

impl SharedBrokers {
    pub fn start(versions: &[&'static str]) -> Result<Self> {
        let start = |version: &&'static str| {
            Ok((*version, Cluster::start(&ClusterOptions { version, ..ClusterOptions::default() })?))
        };
        versions.iter().map(start).collect::<Result<_>>().map(Self)
    }

    /// The environment variables through which `shared_kafka` finds these brokers.
    pub fn environment(&self) -> impl Iterator<Item = (String, String)> {
        let oldest = self.0.iter().filter(|(version, _)| *version == OLDEST);
        let zookeeper = oldest.map(|(_, cluster)| (ZOOKEEPER_ENV_VAR.to_owned(), cluster.quorum_address()));
        self.0.iter().map(|(version, cluster)| (address_env_var(version), cluster.address())).chain(zookeeper)
    }
}
