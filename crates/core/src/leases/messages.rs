//! What the lease machine is started with, asks of the database, and hears back.

use tidemark_types::Millis;

use super::plan::{Lease, LeaseId, LeaseTable, Replica, ReplicaId};

#[derive(Clone, Debug)]
pub enum Sharing {
    /// This process has the database to itself. It holds these leases, with these epochs, until it stops.
    Exclusive(Vec<(LeaseId, i64)>),
    Shared {
        lease_duration: Millis,
    },
}

#[derive(Clone, Debug)]
pub enum LeaseRequest {
    Register(Replica),
    Renew(ReplicaId),
    Unregister(ReplicaId),
    /// Does these in order, and then reads the lease table.
    Rebalance {
        remove_expired: bool,
        /// Each lease has the holder to set: `NOBODY` or `NOBODY_COULD_READ`.
        release: Vec<Lease>,
        /// Each lease has this replica as its holder, and the epoch that it must still have.
        acquire: Vec<Lease>,
    },
}

#[derive(Clone, Debug)]
pub enum LeaseResponse {
    Registered,
    NotRegistered,
    Table(LeaseTable),
    /// The request may still have been carried out.
    Failed(String),
}

/// A line for the log.
#[derive(Clone, Debug, PartialEq)]
pub enum Log {
    Info(String),
    Warning(String),
    Error(String),
}
