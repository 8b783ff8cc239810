//! The leases that replicas share: one for polling each cluster, and one for evaluating all alerts.

mod machine;
mod messages;
mod plan;

pub use self::machine::{LeaseMachine, LeaseStatus};
pub use self::messages::{LeaseRequest, LeaseResponse, Log, Sharing};
pub use self::plan::{
    ALERTS_LEASE, Lease, LeaseId, LeaseTable, NOBODY, NOBODY_COULD_READ, Replica, ReplicaId, allow_for_round_trip,
    lease_duration,
};
