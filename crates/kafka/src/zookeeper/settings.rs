//! The settings of a ZooKeeper connection.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct ZooKeeperSettings {
    /// `host:port,host/chroot`
    pub address: String,
    pub session_timeout: Duration,
    pub connection_timeout: Duration,
    /// The path below the chroot where Storm spouts store their offsets, with no slash at the end.
    pub storm_base: String,
}
