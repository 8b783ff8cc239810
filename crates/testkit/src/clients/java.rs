//! Runs Kafka's Java clients, for the kinds of group that librdkafka does not support.

use std::process::Stdio;

use tempfile::TempDir;

use super::kafka::Kafka;
use crate::distribution::{Distribution, NEWEST, crate_folder};
use crate::process::Process;

/// A Java client process. It is killed when dropped.
pub struct JavaClient {
    _process: Process,
    _state: TempDir,
}

impl Kafka {
    /// Starts `java/Clients.java`, which lists the roles, and waits until it has read and committed the records.
    pub fn java_client(&self, role: &str, group: &str, topic: &str, records: u32) -> JavaClient {
        let state = TempDir::with_prefix("tidemark-java-").expect("a temporary folder can be created");
        let mut java = Distribution::get(NEWEST).expect("Kafka's jars are there").java("256m", "error");
        java.arg(crate_folder().join("java/Clients.java"))
            .args([role, &self.address, group, topic, &records.to_string()])
            .arg(state.path());
        let mut process = Process::start(java.stdout(Stdio::piped())).expect("java starts");
        assert_eq!(process.first_line().ok().as_deref(), Some("done"), "the {role} client failed");
        JavaClient { _process: process, _state: state }
    }
}
