//! Starts real Apache Kafka on loopback and stages what consumers do on it, for the tests, the demo and the benchmarks.
//!
//! Its helpers panic when the stage itself fails, since that is what a test wants.

mod app;
pub mod bench;
mod broker;
mod certificate;
mod database;
pub mod demo;
mod distribution;
mod oracle;
mod process;
mod prometheus;
mod proxy;
mod receivers;
mod reference;
pub mod remote;
mod shared;
mod stage;
mod wait;
mod zookeeper;

pub use app::{App, AppBuilder, Reply, includes};
pub use broker::{Cluster, ClusterOptions};
pub use certificate::Certificate;
pub use database::{Database, DatabaseServer, Make};
pub use distribution::{Distribution, NEWEST, OLDEST, PREVIOUS};
pub use oracle::OracleRow;
pub use process::{Process, free_port};
pub use prometheus::Prometheus;
pub use proxy::{Proxy, Weather};
pub use receivers::{Alertmanager, Hook, Issuer, MailServer};
pub use reference::assert_reference;
pub use shared::{SharedBrokers, shared, shared_zookeeper};
pub use stage::{JavaClient, Kafka, Member, Reading, Writer};
pub use wait::{eventually, unique};
pub use zookeeper::ZooKeeper;
