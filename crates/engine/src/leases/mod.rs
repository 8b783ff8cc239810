//! Carries out the lease machine's requests on the store. The rules are in `tidemark_core::leases`.

use tidemark_core::leases::{ALERTS_LEASE, LeaseRequest, LeaseResponse, Sharing};
use tidemark_store::{Error, Store};
use tidemark_types::Millis;

use crate::clock::to_duration;
use crate::cluster_set::ClusterSet;

/// With SQLite there are no other replicas, so this process takes every lease at once.
pub async fn begin_sharing(store: &Store, clusters: &ClusterSet, lease_duration: Millis) -> Result<Sharing, Error> {
    if store.is_shared() {
        return Ok(Sharing::Shared { lease_duration });
    }
    let mut epochs = Vec::new();
    for lease_id in clusters.all().iter().map(|cluster| cluster.history.cluster_id).chain([ALERTS_LEASE]) {
        epochs.push((lease_id, store.force_acquire_lease(lease_id).await?.epoch));
    }
    Ok(Sharing::Exclusive(epochs))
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
