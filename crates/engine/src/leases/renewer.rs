//! Keeps a replica registered in the database, and takes and releases leases so that it holds its share.

use std::sync::Mutex;
use std::time::Duration;

use tidemark_core::leases::{self, LeaseId, Replica};
use tidemark_store::{Error, Fence, Store};
use tidemark_types::{Millis, Name};
use tokio::time::{Instant, timeout};

use super::state::LeaseState;
use crate::clock::{to_duration, to_millis, uptime};
use crate::mutex::lock;
use crate::supervisor::Supervisor;

const RENEWALS_PER_LEASE: u32 = 6;

pub struct LeaseRenewer {
    store: Store,
    supervisor: Supervisor,
    replica: Replica,
    name: Name,
    lease_ids: Vec<LeaseId>,
    lease_duration: Millis,
    /// Every renewal since this moment has succeeded.
    succeeding_since: Option<Instant>,
    failures_in_a_row: u32,
    /// This replica has unregistered, because one of its tasks keeps panicking.
    is_withdrawn: bool,
}

impl LeaseRenewer {
    pub async fn register(
        store: &Store,
        lease_ids: Vec<LeaseId>,
        name: Name,
        lease_duration: Millis,
        supervisor: &Supervisor,
    ) -> Result<Self, Error> {
        let replica = Replica { id: new_replica_id(), lease_set_hash: leases::hash_lease_set(&lease_ids) };
        store.register_replica(replica, &name, lease_duration).await?;
        Ok(Self {
            store: store.clone(),
            supervisor: supervisor.clone(),
            replica,
            name,
            lease_ids,
            lease_duration,
            succeeding_since: None,
            failures_in_a_row: 0,
            is_withdrawn: false,
        })
    }

    pub async fn run(&mut self, state: &Mutex<LeaseState>) {
        loop {
            let next_round = Instant::now() + to_duration(self.lease_duration) / RENEWALS_PER_LEASE;
            self.run_round(state).await;
            tokio::time::sleep_until(next_round).await;
        }
    }

    pub async fn resign(&self) {
        if !self.store.is_unreachable() {
            timeout(self.request_timeout(), self.store.unregister_replica(self.replica.id)).await.ok();
        }
    }

    fn request_timeout(&self) -> Duration {
        to_duration(self.lease_duration) / 3
    }

    async fn run_round(&mut self, state: &Mutex<LeaseState>) {
        let started_at = uptime();
        let renewal = timeout(self.request_timeout(), self.renew(state)).await.unwrap_or(Err(Error::Unreachable));
        self.track_outage(&renewal);
        {
            let mut state = lock(state);
            // The only replica has nobody to lose its leases to, unless it was paused for longer than a lease.
            if renewal.is_ok() || (state.is_only_replica && uptime() < state.valid_until) {
                state.valid_until = started_at + self.lease_duration;
            }
        }
        if renewal.is_ok() {
            // An error needs no handling: the next round reads the lease table again.
            timeout(self.request_timeout(), self.rebalance(state)).await.ok();
        }
    }

    async fn renew(&mut self, state: &Mutex<LeaseState>) -> Result<(), Error> {
        if self.supervisor.is_crash_looping() && self.has_peer().await? {
            return self.withdraw(state).await;
        }
        if !self.store.renew_replica(self.replica.id, self.lease_duration).await? {
            if !std::mem::take(&mut self.is_withdrawn) {
                tracing::warn!("this replica did not renew its leases in time, and has lost them");
            }
            *lock(state) = LeaseState::default();
            self.replica.id = new_replica_id();
            self.store.register_replica(self.replica, &self.name, self.lease_duration).await?;
        }
        Ok(())
    }

    /// Whether another replica with the same clusters is registered, and so could take over.
    async fn has_peer(&self) -> Result<bool, Error> {
        let Replica { id, lease_set_hash } = self.replica;
        let replicas = self.store.read_lease_table().await?.replicas;
        Ok(replicas.iter().any(|other| other.id != id && other.lease_set_hash == lease_set_hash))
    }

    /// Leaves all leases to the other replicas. `renew` registers again when the panics end, or no peer is left.
    async fn withdraw(&mut self, state: &Mutex<LeaseState>) -> Result<(), Error> {
        if !self.is_withdrawn {
            tracing::error!("a task keeps panicking, so this replica releases its leases to the other replicas");
            lock(state).fences.clear();
            self.store.unregister_replica(self.replica.id).await?;
            // The lease table still names the old id as the holder, until another replica takes each lease.
            self.replica.id = new_replica_id();
            self.is_withdrawn = true;
        }
        Ok(())
    }

    /// Marks the database as unreachable after two failures in a row, because one late response is not an outage.
    fn track_outage(&mut self, renewal: &Result<(), Error>) {
        self.failures_in_a_row = if renewal.is_ok() { 0 } else { self.failures_in_a_row.saturating_add(1) };
        self.succeeding_since = renewal.is_ok().then(|| self.succeeding_since.unwrap_or_else(Instant::now));
        match (renewal, self.store.is_unreachable()) {
            (Err(error), false) if self.failures_in_a_row > 1 => tracing::error!("leases cannot be renewed: {error}"),
            (Ok(()), true) => tracing::info!("the database answers again"),
            _ => return,
        }
        self.store.set_unreachable(renewal.is_err());
    }

    async fn rebalance(&self, state: &Mutex<LeaseState>) -> Result<(), Error> {
        // After a database outage every lease has expired. Its holder gets one lease duration to return and save its data.
        if self.succeeding_since.is_some_and(|since| to_millis(since.elapsed()) >= self.lease_duration) {
            self.store.remove_expired_replicas().await?;
        }
        let table = self.store.read_lease_table().await?;
        let share = leases::plan_leases(&table, self.replica, &self.lease_ids);
        {
            let mut state = lock(state);
            let others = || table.replicas.iter().filter(|other| other.id != self.replica.id);
            state.fences = share.to_keep.iter().map(|lease| Fence { lease_id: lease.id, epoch: lease.epoch }).collect();
            state.is_only_replica = table.replicas.len() == 1 && others().next().is_none();
            state.has_mismatched_replica = others().any(|other| other.lease_set_hash != self.replica.lease_set_hash);
        }
        for lease in share.to_take {
            let fence = self.store.acquire_lease(lease, self.replica.id).await?;
            lock(state).fences.extend(fence);
        }
        if let Some(lease) = share.to_release { self.store.release_lease(lease).await } else { Ok(()) }
    }
}

fn new_replica_id() -> i64 {
    rand::random_range(1..i64::MAX)
}
