//! The leases that this replica holds: one for each cluster that it polls, and one for evaluating the alerts.
//!
//! With SQLite there are no other replicas, so this process holds every lease until it stops.

mod renewer;
mod state;

use std::sync::{Arc, Mutex};

use tidemark_core::leases::LeaseId;
use tidemark_store::{Error, Fence, Store};
use tidemark_types::{Millis, Name};

use self::renewer::LeaseRenewer;
use self::state::LeaseState;
use crate::clock::uptime;
use crate::mutex::lock;
use crate::supervisor::Supervisor;

pub struct Leases {
    /// This replica's name. `None` if the database is not shared.
    pub replica: Option<Name>,
    state: Mutex<LeaseState>,
    renewer: Option<tokio::sync::Mutex<LeaseRenewer>>,
}

impl Leases {
    pub async fn start(
        store: &Store,
        lease_ids: Vec<LeaseId>,
        replica: Name,
        lease_duration: Millis,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, Error> {
        if !store.is_shared() {
            return Self::take_all(store, lease_ids).await.map(Arc::new);
        }
        let renewer = LeaseRenewer::register(store, lease_ids, replica.clone(), lease_duration, supervisor).await?;
        let leases = Arc::new(Self { replica: Some(replica), state: Mutex::default(), renewer: Some(renewer.into()) });
        let renewed = leases.clone();
        supervisor.spawn("leases", move || {
            let leases = renewed.clone();
            async move { leases.renew_forever().await }
        });
        Ok(leases)
    }

    async fn take_all(store: &Store, lease_ids: Vec<LeaseId>) -> Result<Self, Error> {
        let mut state = LeaseState { valid_until: Millis::MAX, is_only_replica: true, ..LeaseState::default() };
        for lease_id in lease_ids {
            state.fences.push(store.force_acquire_lease(lease_id).await?);
        }
        Ok(Self { replica: None, state: Mutex::new(state), renewer: None })
    }

    /// The fence of a lease that this replica held at the last renewal. A write with it is always safe, because the
    /// store checks it. Sending a notification also needs [`Self::are_valid`].
    pub fn fence(&self, lease_id: LeaseId) -> Option<Fence> {
        lock(&self.state).fences.iter().copied().find(|fence| fence.lease_id == lease_id)
    }

    /// Whether the last renewal is so recent that no other replica can have taken the leases.
    pub fn are_valid(&self) -> bool {
        uptime() < lock(&self.state).valid_until
    }

    pub fn is_only_replica(&self) -> bool {
        lock(&self.state).is_only_replica
    }

    pub fn mismatch_notice(&self) -> Option<Name> {
        let notice = "The replicas differ in their clusters. One replica evaluates all alerts, \
                      and it sees only the clusters in its own settings.";
        lock(&self.state).has_mismatched_replica.then(|| notice.into())
    }

    /// Renews the leases until `work` ends. Shutdown uses this, because it stops the task that renews them.
    pub async fn keep_during(&self, work: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            () = work => {}
            () = self.renew_forever() => {}
        }
    }

    /// Releases every lease, so that the other replicas need not wait for them to expire.
    pub async fn resign(&self) {
        if let Some(renewer) = &self.renewer {
            renewer.lock().await.resign().await;
        }
    }

    async fn renew_forever(&self) {
        match &self.renewer {
            Some(renewer) => renewer.lock().await.run(&self.state).await,
            None => std::future::pending().await,
        }
    }
}
