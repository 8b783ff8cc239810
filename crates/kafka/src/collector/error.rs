//! Why a whole poll failed.

use tidemark_types::Name;

use crate::diagnosis::ConnectError;
use crate::ffi::KafkaCode;

/// A failure of the whole cluster. A smaller failure is recorded on the group or partition that it affects.
#[derive(Debug, thiserror::Error)]
pub enum PollError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(
        "{addresses} now leads to another cluster, whose id is {found} and not {expected}; correct the address, \
        give that cluster a name of its own, or accept it with --cluster-id or `cluster_id`"
    )]
    WrongCluster { addresses: String, found: Name, expected: Name },
    #[error("cannot list the cluster's groups: {0}")]
    ListGroups(KafkaCode),
}
