//! The errors of reading ZooKeeper.

use tidemark_core::ErrorText;

use crate::runtime::RuntimeError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ZooKeeperError {
    #[error("cannot read ZooKeeper at {address}: {cause}")]
    Read { address: String, cause: ReadError },
    #[error("no broker is registered in ZooKeeper at {address}; check the chroot, or give --brokers")]
    NoBrokers { address: String },
    #[error("no broker in ZooKeeper at {address} has a {protocol} listener; give --kafkaSecurityProtocol")]
    NoListener { address: String, protocol: String },
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Node(#[from] NodeError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

/// Affects only the group that the node belongs to.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NodeError {
    #[error("{path} may not be read")]
    NotAuthorized { path: String },
    #[error("{path} cannot be asked for: {cause}")]
    InvalidPath { path: String, cause: String },
    #[error("{path} holds no offset")]
    NotAnOffset { path: String },
    #[error("{path} is not a spout's state with a topic")]
    NotSpoutState { path: String },
}

/// Affects the whole read. The next read opens a new session.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SessionError {
    #[error("it does not answer")]
    Timeout,
    #[error("no server at that address accepts a connection")]
    NoServer,
    /// Any other error of the ZooKeeper client, as text.
    #[error("{0}")]
    Client(String),
}

/// Turns a node's error into the error text of its group, so that the other groups are still read. A session's error
/// stays an error of the whole read.
pub fn confine_to_group<T>(result: Result<T, ReadError>) -> Result<Result<T, ErrorText>, ReadError> {
    match result {
        Err(ReadError::Node(error)) => Ok(Err(format!("in ZooKeeper, {error}").into())),
        result => result.map(Ok),
    }
}
