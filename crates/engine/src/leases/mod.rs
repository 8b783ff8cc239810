//! Carries out the lease machine's requests on the store. The rules are in `tidemark_core::leases`.

use tidemark_core::leases::{ALERTS_LEASE, LeaseId, LeaseRequest, LeaseResponse, Sharing};
use tidemark_store::{Error, Store};
use tidemark_types::Millis;

use crate::clock::to_duration;
use crate::cluster_set::ClusterSet;

/// With SQLite there are no other replicas, so this process takes every lease at once.
pub async fn begin_sharing(store: &Store, clusters: &ClusterSet) -> Result<Sharing, Error> {
    if store.is_shared() {
        return Ok(Sharing::Shared { lease_duration: store.lease_duration });
    }
    let mut epochs = Vec::new();
    for lease_id in clusters.all().iter().map(|cluster| cluster.history.cluster_id).chain([ALERTS_LEASE]) {
        epochs.push((lease_id, take_exclusive_lease(store, lease_id).await?));
    }
    Ok(Sharing::Exclusive(epochs))
}

/// Returns the lease's epoch. A full disk must not stop the alerts, so the old epoch is used if no new one can be
/// written. That is safe, because the file's lock keeps other servers out.
async fn take_exclusive_lease(store: &Store, lease_id: LeaseId) -> Result<i64, Error> {
    match store.force_acquire_lease(lease_id).await {
        Err(error) if error.is_disk_failure() || error.is_read_only() => {
            let leases = store.read_lease_table().await?.leases;
            leases.iter().find(|lease| lease.id == lease_id).map(|lease| lease.epoch).ok_or(error)
        }
        outcome => outcome.map(|fence| fence.epoch),
    }
}

/// It takes at most a third of the lease's duration, which leaves time to try again.
pub async fn perform(
    store: &Store,
    request: LeaseRequest,
    replica_name: &str,
    lease_duration: Millis,
) -> LeaseResponse {
    let performing =
        tokio::time::timeout(to_duration(lease_duration / 3), run(store, request, replica_name, lease_duration));
    performing.await.unwrap_or(Err(Error::Unreachable)).unwrap_or_else(|error| LeaseResponse::Failed(error.to_string()))
}

async fn run(store: &Store, request: LeaseRequest, replica_name: &str, ttl: Millis) -> Result<LeaseResponse, Error> {
    let is_registered = match request {
        LeaseRequest::Register(replica) => store.register_replica(replica, replica_name, ttl).await.map(|()| true)?,
        LeaseRequest::Renew(id) => store.renew_replica(id, ttl).await?,
        LeaseRequest::Unregister(id) => store.unregister_replica(id).await.map(|()| false)?,
        LeaseRequest::Rebalance { remove_expired, release, acquire } => {
            if remove_expired {
                store.remove_expired_replicas().await?;
            }
            for lease in release {
                store.release_lease(lease).await?;
            }
            for lease in acquire {
                store.acquire_lease(lease).await?;
            }
            return store.read_lease_table().await.map(LeaseResponse::Table);
        }
    };
    Ok(if is_registered { LeaseResponse::Registered } else { LeaseResponse::NotRegistered })
}
