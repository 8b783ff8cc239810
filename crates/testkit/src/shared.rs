//! The brokers that tests share. `./x test` starts them once; a test that is run by itself starts its own.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::Result;

use crate::broker::{Cluster, ClusterOptions};
use crate::stage::Kafka;

/// `TIDEMARK_*` would be taken for a setting.
fn variable(version: &str) -> String {
    format!("TESTKIT_KAFKA_{}", version.replace('.', "_"))
}

pub fn shared(version: &'static str) -> Kafka {
    static OWN: LazyLock<Mutex<HashMap<&str, Cluster>>> = LazyLock::new(Mutex::default);
    if let Ok(address) = std::env::var(variable(version)) {
        return Kafka::new(&address, version);
    }
    let start = || Cluster::start(&ClusterOptions { version, ..ClusterOptions::default() }).expect("Kafka starts");
    OWN.lock().unwrap_or_else(PoisonError::into_inner).entry(version).or_insert_with(start).kafka()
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
        self.0.iter().map(|(version, cluster)| (variable(version), cluster.address()))
    }
}
