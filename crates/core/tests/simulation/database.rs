//! The fake database: the lease table, the records of the alerts, and the stored polls.

use std::collections::BTreeMap;
use std::sync::Arc;

use tidemark_core::Snapshot;
use tidemark_core::leases::{
    ALERTS_LEASE, Lease, LeaseId, LeaseRequest, LeaseResponse, LeaseTable, NOBODY, Replica, ReplicaId, lease_duration,
};
use tidemark_types::Millis;

use crate::records::Records;
use crate::scenario::POLL;

#[derive(Default)]
pub struct Database {
    /// With the time at which each expires.
    replicas: BTreeMap<ReplicaId, (Replica, Millis)>,
    /// Indexed by lease id.
    pub leases: Vec<Lease>,
    pub records: Records,
    pub clusters: Vec<StoredCluster>,
}

#[derive(Clone, Default)]
pub struct StoredCluster {
    pub polls: Vec<Arc<Snapshot>>,
    /// Whether the holder has reported that its last poll failed.
    pub has_failed: bool,
}

pub fn lease_id(cluster: usize) -> LeaseId {
    cluster as LeaseId + 1
}

impl Database {
    pub fn new(clusters: usize) -> Self {
        let leases = (ALERTS_LEASE..=lease_id(clusters - 1)).map(|id| Lease { id, holder: NOBODY, epoch: 0 }).collect();
        Self { leases, clusters: vec![StoredCluster::default(); clusters], ..Self::default() }
    }

    pub fn epoch(&self, lease_id: LeaseId) -> i64 {
        self.leases[lease_id as usize].epoch
    }

    pub fn run_lease_request(&mut self, request: &LeaseRequest, now: Millis) -> LeaseResponse {
        let expires_at = now + lease_duration(POLL);
        let is_registered = match request {
            LeaseRequest::Register(replica) => {
                self.replicas.insert(replica.id, (*replica, expires_at));
                true
            }
            LeaseRequest::Renew(id) => self.replicas.get_mut(id).map(|(_, expiry)| *expiry = expires_at).is_some(),
            LeaseRequest::Unregister(id) => {
                self.replicas.remove(id);
                false
            }
            LeaseRequest::Rebalance { remove_expired, release, acquire } => {
                self.replicas.retain(|_, (_, expiry)| !remove_expired || *expiry >= now);
                release.iter().for_each(|lease| self.set_holder(lease, 0));
                acquire.iter().for_each(|lease| self.set_holder(lease, 1));
                let replicas = self.replicas.values().map(|(replica, _)| *replica).collect();
                return LeaseResponse::Table(LeaseTable { replicas, leases: self.leases.clone() });
            }
        };
        if is_registered { LeaseResponse::Registered } else { LeaseResponse::NotRegistered }
    }

    fn set_holder(&mut self, lease: &Lease, epoch_step: i64) {
        if self.epoch(lease.id) == lease.epoch {
            self.leases[lease.id as usize] = Lease { epoch: lease.epoch + epoch_step, ..*lease };
        }
    }
}
