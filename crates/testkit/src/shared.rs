//! The brokers that tests share. `./x test` starts them once; a test that is run by itself starts its own.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::Result;

use crate::broker::{Cluster, ClusterOptions};
use crate::stage::Kafka;
use crate::{OLDEST, ZooKeeper};

/// `TIDEMARK_*` would be taken for a setting.
fn variable(version: &str) -> String {
    format!("TESTKIT_KAFKA_{}", version.replace('.', "_"))
}

const ZOOKEEPER: &str = "TESTKIT_ZOOKEEPER";

pub fn shared(version: &'static str) -> Kafka {
    Kafka::new(&std::env::var(variable(version)).unwrap_or_else(|_| of_own(version, Cluster::address)), version)
}

/// That of the shared broker of the oldest version.
pub fn shared_zookeeper() -> ZooKeeper {
    ZooKeeper::new(&std::env::var(ZOOKEEPER).unwrap_or_else(|_| of_own(OLDEST, Cluster::quorum_address)))
}

fn of_own(version: &'static str, address: fn(&Cluster) -> String) -> String {
    static OWN: LazyLock<Mutex<HashMap<&str, Cluster>>> = LazyLock::new(Mutex::default);
    let start = || Cluster::start(&ClusterOptions { version, ..ClusterOptions::default() }).expect("Kafka starts");
    address(OWN.lock().unwrap_or_else(PoisonError::into_inner).entry(version).or_insert_with(start))
}

pub struct SharedBrokers(Vec<(&'static str, Cluster)>);

impl SharedBrokers {
    pub fn start(versions: &[&'static str]) -> Result<Self> {
        let start = |version: &&'static str| {
            Ok((*version, Cluster::start(&ClusterOptions { version, ..ClusterOptions::default() })?))
        };
        versions.iter().map(start).collect::<Result<_>>().map(Self)
    }

    /// The variables by which `shared` finds them.
    pub fn environment(&self) -> impl Iterator<Item = (String, String)> {
        let oldest = self.0.iter().filter(|(version, _)| *version == OLDEST);
        let zookeeper = oldest.map(|(_, cluster)| (ZOOKEEPER.to_owned(), cluster.quorum_address()));
        self.0.iter().map(|(version, cluster)| (variable(version), cluster.address())).chain(zookeeper)
    }
}
