//! The steps of a connection, and the ways in which each can fail.

use tidemark_core::BrokerId;

use crate::security::SecurityError;
use crate::zookeeper::ZooKeeperError;

/// The steps of connecting to a cluster, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConnectionStep {
    Settings,
    Address,
    Tls,
    Login,
    Versions,
    Listeners,
    Acls,
}

/// Why Tidemark cannot connect to a cluster. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Security(SecurityError),
    #[error("the changed settings have no TLS and no login; restart Tidemark to connect without them")]
    SecurityRemoved,
    #[error("`bootstrap.servers` was removed from the settings")]
    BootstrapServersRemoved,
    /// The value is left out, because it may be a secret.
    #[error("`{key}` has a value that librdkafka does not take")]
    InvalidSetting { key: String },
    #[error("the client's certificate and key do not belong together")]
    KeyMismatch,
    #[error("the client's key cannot be read; is `ssl.key.password` wrong or missing?")]
    UnreadableKey,
    #[error("cannot create a Kafka client: {cause}")]
    CreateClient { cause: String },
    #[error("out of memory")]
    OutOfMemory,
    /// The brokers' addresses cannot be read from ZooKeeper.
    #[error(transparent)]
    ZooKeeper(ZooKeeperError),
    /// No bootstrap address accepts a TCP connection.
    #[error("{results}; check the address, that the broker runs, and that no firewall is in between")]
    BootstrapUnreachable { results: String },
    /// A request for metadata failed. `step` and `cause` come from librdkafka's log.
    #[error("cannot reach Kafka at {bootstrap}: {cause}")]
    NoMetadata { bootstrap: String, step: ConnectionStep, cause: String },
    #[error("cannot log in to Kafka: {0}")]
    Login(SecurityError),
    #[error("cannot log in to Kafka: the token, or one of its extensions, has expired or is malformed")]
    InvalidToken,
    #[error(
        "the broker speaks versions {broker_min} to {broker_max} of {api}, and Tidemark {client_min} to {client_max}; \
        one of them needs an upgrade"
    )]
    UnsupportedVersion { api: &'static str, broker_min: i16, broker_max: i16, client_min: i16, client_max: i16 },
    #[error(
        "the cluster answers at {bootstrap}, but broker {broker} is advertised at {advertised}, which does not \
        answer ({cause}); if that broker runs, correct its advertised.listeners"
    )]
    WrongListener { bootstrap: String, broker: BrokerId, advertised: String, cause: TcpError },
}

impl ConnectError {
    /// The step at which the connection failed.
    pub fn step(&self) -> ConnectionStep {
        match self {
            Self::Security(_)
            | Self::SecurityRemoved
            | Self::BootstrapServersRemoved
            | Self::InvalidSetting { .. }
            | Self::KeyMismatch
            | Self::UnreadableKey
            | Self::CreateClient { .. }
            | Self::OutOfMemory => ConnectionStep::Settings,
            Self::ZooKeeper(_) | Self::BootstrapUnreachable { .. } => ConnectionStep::Address,
            Self::NoMetadata { step, .. } => *step,
            Self::Login(_) | Self::InvalidToken => ConnectionStep::Login,
            Self::UnsupportedVersion { .. } => ConnectionStep::Versions,
            Self::WrongListener { .. } => ConnectionStep::Listeners,
        }
    }
}

/// Why a plain TCP connection failed.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum TcpError {
    #[error("the name is not known")]
    UnknownHost,
    #[error("the name has no address")]
    NoAddress,
    #[error("{0}")]
    Connect(std::io::ErrorKind),
}
