//! The flags that say where a cluster is, which every command that asks one has.

use std::path::PathBuf;

use clap::Args;
use tidemark_types::GroupType;

use crate::settings::values::{Brokers, Span, ZooKeeperAddress, ZooKeeperPath};

#[derive(Args, Clone, Debug, Default)]
pub struct ReachFlags {
    /// Brokers of the cluster, which is named `default`
    #[arg(long, aliases = ["bootstrap-server", "kafkaBrokers"], env = "TIDEMARK_BROKERS", value_name = "HOST:PORT,…", help_heading = CLUSTER)]
    pub brokers: Option<Brokers>,
    /// TOML file of settings; flags and variables win over it
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE", help_heading = CLUSTER)]
    pub config: Option<PathBuf>,
    /// A Java client.properties, or a file of librdkafka's keys, for TLS and SASL
    #[arg(long, env = "TIDEMARK_COMMAND_CONFIG", value_name = "FILE", help_heading = CLUSTER)]
    pub command_config: Option<PathBuf>,
    /// PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL; it wins over --command-config
    #[arg(long, alias = "kafkaSecurityProtocol", env = "TIDEMARK_SECURITY_PROTOCOL", value_name = "PROTOCOL", help_heading = CLUSTER)]
    pub security_protocol: Option<String>,
    /// A JAAS file with a KafkaClient section [default: that of -Djava.security.auth.login.config in KAFKA_OPTS or JAVA_OPTS]
    #[arg(long, env = "TIDEMARK_JAAS_CONFIG", value_name = "FILE", help_heading = CLUSTER)]
    pub jaas_config: Option<PathBuf>,
    /// The id that the cluster must have [default: the one that it had]
    #[arg(long, env = "TIDEMARK_CLUSTER_ID", value_name = "ID", allow_hyphen_values = true, help_heading = CLUSTER)]
    pub cluster_id: Option<String>,
    /// ZooKeeper, for the offsets of old consumers and Storm spouts, and for the brokers if none are given
    #[arg(long, env = "TIDEMARK_ZK", value_name = "HOST[:PORT],…[/CHROOT]", help_heading = CLUSTER)]
    pub zk: Option<ZooKeeperAddress>,
    /// Where Storm spouts keep their offsets [default: /stormconsumers]
    #[arg(long, alias = "stormZKOffsetBase", env = "TIDEMARK_STORM_BASE", value_name = "PATH", help_heading = CLUSTER)]
    pub storm_base: Option<ZooKeeperPath>,
    /// [default: 30s]
    #[arg(long = "zkSessionTimeout", value_name = "DURATION", help_heading = PREDECESSOR, hide_short_help = true)]
    pub zk_session_timeout: Option<Span>,
    /// [default: 30s]
    #[arg(long = "zkConnectionTimeout", value_name = "DURATION", help_heading = PREDECESSOR, hide_short_help = true)]
    pub zk_connection_timeout: Option<Span>,
    /// Which group is meant by a name that several have: kafka, storm or zookeeper. All are watched
    #[arg(long = "offsetStorage", value_name = "KIND", help_heading = PREDECESSOR, hide_short_help = true)]
    pub offset_storage: Option<String>,
    /// Has no effect: every group is known from the first poll
    #[arg(long = "kafkaOffsetForceFromStart", value_name = "BOOL", ignore_case = true, help_heading = PREDECESSOR, hide_short_help = true)]
    pub force_from_start: Option<bool>,
}

pub const CLUSTER: &str = "The cluster";
pub const PREDECESSOR: &str = "As in KafkaOffsetMonitor";

impl ReachFlags {
    pub fn names_a_cluster(&self) -> bool {
        self.brokers.is_some() || self.zk.is_some() || self.command_config.is_some()
    }

    /// `None` is Kafka. As it was, any word but the other two means ZooKeeper.
    pub fn storage(&self) -> Option<GroupType> {
        match self.offset_storage.as_deref().map(str::to_lowercase).as_deref() {
            Some("kafka") => None,
            Some("storm") => Some(GroupType::Storm),
            word => (word.is_some() || self.zk.is_some()).then_some(GroupType::Zookeeper),
        }
    }
}
