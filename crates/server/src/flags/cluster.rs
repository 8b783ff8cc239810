//! The flags that say how to connect to a cluster.

use std::path::PathBuf;

use clap::Args;
use tidemark_types::GroupType;

use crate::values::{Brokers, PositiveDuration, ZooKeeperAddress, ZooKeeperPath};

#[derive(Args, Clone, Debug, Default)]
pub struct ClusterFlags {
    /// Bootstrap brokers of the cluster; this cluster is named `default`
    #[arg(long, aliases = ["bootstrap-server", "kafkaBrokers"], env = "TIDEMARK_BROKERS", value_name = "HOST:PORT,…", help_heading = CLUSTER_HEADING)]
    pub brokers: Option<Brokers>,
    /// TOML settings file; flags and environment variables override it
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE", help_heading = CLUSTER_HEADING)]
    pub config: Option<PathBuf>,
    /// File with TLS and SASL settings: a Java client.properties, or librdkafka properties
    #[arg(long, env = "TIDEMARK_COMMAND_CONFIG", value_name = "FILE", help_heading = CLUSTER_HEADING)]
    pub command_config: Option<PathBuf>,
    /// PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL; overrides the protocol in --command-config
    #[arg(long, alias = "kafkaSecurityProtocol", env = "TIDEMARK_SECURITY_PROTOCOL", value_name = "PROTOCOL", help_heading = CLUSTER_HEADING)]
    pub security_protocol: Option<String>,
    /// JAAS file with a KafkaClient section [default: the file that -Djava.security.auth.login.config names in
    /// KAFKA_OPTS or JAVA_OPTS]
    #[arg(long, env = "TIDEMARK_JAAS_CONFIG", value_name = "FILE", help_heading = CLUSTER_HEADING)]
    pub jaas_config: Option<PathBuf>,
    /// Cluster id that the brokers must report [default: the id that they reported before]
    #[arg(long, env = "TIDEMARK_CLUSTER_ID", value_name = "ID", allow_hyphen_values = true, help_heading = CLUSTER_HEADING)]
    pub cluster_id: Option<String>,
    /// How long a request to Kafka may take, with the time to connect and log in; from 1s to 100s [default: 5s]
    #[arg(long, env = "TIDEMARK_KAFKA_TIMEOUT", value_name = "DURATION", help_heading = CLUSTER_HEADING)]
    pub kafka_timeout: Option<PositiveDuration>,
    /// ZooKeeper address, used to read the offsets of old consumers and Storm spouts, and to find the brokers if none
    /// are given
    #[arg(long, env = "TIDEMARK_ZK", value_name = "HOST[:PORT],…[/CHROOT]", help_heading = CLUSTER_HEADING)]
    pub zk: Option<ZooKeeperAddress>,
    /// ZooKeeper path under which Storm spouts store their offsets [default: /stormconsumers]
    #[arg(long, alias = "stormZKOffsetBase", env = "TIDEMARK_STORM_BASE", value_name = "PATH", help_heading = CLUSTER_HEADING)]
    pub storm_base: Option<ZooKeeperPath>,
    /// ZooKeeper session timeout [default: 30s]
    #[arg(long = "zkSessionTimeout", value_name = "DURATION", help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    pub zk_session_timeout: Option<PositiveDuration>,
    /// ZooKeeper connection timeout [default: 30s]
    #[arg(long = "zkConnectionTimeout", value_name = "DURATION", help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    pub zk_connection_timeout: Option<PositiveDuration>,
    /// Which group to use when several have the same name: kafka, storm or zookeeper. All of them are monitored
    #[arg(long = "offsetStorage", value_name = "KIND", help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    pub offset_storage: Option<String>,
    /// Has no effect, because Tidemark finds every group in its first poll
    #[arg(long = "kafkaOffsetForceFromStart", value_name = "BOOL", ignore_case = true, help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    pub force_from_start: Option<bool>,
}

/// The name of the cluster that the flags, or the top level of the settings file, describe.
pub const DEFAULT_CLUSTER: &str = "default";

const CLUSTER_HEADING: &str = "Cluster";
pub const OFFSET_MONITOR_HEADING: &str = "KafkaOffsetMonitor compatibility";

impl ClusterFlags {
    pub fn specifies_cluster(&self) -> bool {
        self.brokers.is_some() || self.zk.is_some() || self.command_config.is_some()
    }

    /// The offset storage to prefer. `None` means Kafka. As in KafkaOffsetMonitor, any value other than `kafka` and
    /// `storm` means ZooKeeper.
    pub fn preferred_storage(&self) -> Option<GroupType> {
        match self.offset_storage.as_deref().map(str::to_lowercase).as_deref() {
            Some("kafka") => None,
            Some("storm") => Some(GroupType::Storm),
            kind => (kind.is_some() || self.zk.is_some()).then_some(GroupType::Zookeeper),
        }
    }
}
