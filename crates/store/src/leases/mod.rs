//! Leases, which decide the replica that polls each cluster and the one that evaluates alerts.
//!
//! A lease is valid while its holder is in the `replicas` table, where rows expire by the database's clock. A removed
//! replica never returns with the same id. Acquiring a lease raises its epoch, and every write checks that epoch.

use tidemark_core::leases::{Lease, LeaseId, LeaseTable, Replica, ReplicaId};
use tidemark_types::Millis;

use crate::database::Store;
use crate::error::{Error, Result};
use crate::sql::{Session, sql};

/// A fencing token. It allows writes under a lease until the lease is acquired again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub lease_id: LeaseId,
    pub epoch: i64,
}

impl Store {
    pub async fn register_replica(
        &self,
        Replica { id, lease_set_hash }: Replica,
        name: &str,
        ttl: Millis,
    ) -> Result<()> {
        let now = self.leases.dialect().now();
        let insert = format!("INSERT INTO replicas (id, name, crew, expires_at) VALUES (?, ?, ?, {now} + ?)");
        self.leases.session().await?.run(sql!(insert, id, name.as_bytes(), lease_set_hash, ttl)).await.map(drop)
    }

    /// Returns false if the replica has been removed.
    pub async fn renew_replica(&self, replica: ReplicaId, ttl: Millis) -> Result<bool> {
        let update = format!("UPDATE replicas SET expires_at = {} + ? WHERE id = ?", self.leases.dialect().now());
        Ok(self.leases.session().await?.run(sql!(update, ttl, replica)).await? > 0)
    }

    pub async fn unregister_replica(&self, replica: ReplicaId) -> Result<()> {
        self.leases.session().await?.run(sql!("DELETE FROM replicas WHERE id = ?", replica)).await.map(drop)
    }

    pub async fn remove_expired_replicas(&self) -> Result<()> {
        let delete = format!("DELETE FROM replicas WHERE expires_at < {}", self.leases.dialect().now());
        self.leases.session().await?.run(sql!(delete)).await.map(drop)
    }

    /// Reads the leases first. A holder that is missing from the replicas has then been removed, and is not just new.
    pub async fn read_lease_table(&self) -> Result<LeaseTable> {
        let mut database = self.leases.session().await?;
        let leases = database.fetch_all(sql!("SELECT duty, holder, epoch FROM leases ORDER BY duty")).await?;
        let replicas = database.fetch_all(sql!("SELECT id, crew FROM replicas ORDER BY id")).await?;
        Ok(LeaseTable {
            leases: leases.into_iter().map(|(lease_id, holder, epoch)| Lease { id: lease_id, holder, epoch }).collect(),
            replicas: replicas.into_iter().map(|(id, lease_set_hash)| Replica { id, lease_set_hash }).collect(),
        })
    }

    /// Sets the holder and raises the epoch, unless the epoch has changed since `lease` was read. Waits for a write that
    /// is in progress.
    pub async fn acquire_lease(&self, Lease { id, holder, epoch }: Lease) -> Result<()> {
        let update =
            sql!("UPDATE leases SET holder = ?, epoch = epoch + 1 WHERE duty = ? AND epoch = ?", holder, id, epoch);
        self.leases.session().await?.run(update).await.map(drop)
    }

    /// Sets the holder to that of `lease`, which is not a replica, unless the epoch has changed since it was read.
    pub async fn release_lease(&self, Lease { id, holder, epoch }: Lease) -> Result<()> {
        let update = sql!("UPDATE leases SET holder = ? WHERE duty = ? AND epoch = ?", holder, id, epoch);
        self.leases.session().await?.run(update).await.map(drop)
    }

    /// Acquires a lease whoever holds it. For a server that does not share its database.
    pub async fn force_acquire_lease(&self, lease_id: LeaseId) -> Result<Fence> {
        let (mut transaction, epoch) = self.lock_lease(lease_id).await?;
        transaction.run(sql!("UPDATE leases SET epoch = epoch + 1 WHERE duty = ?", lease_id)).await?;
        transaction.commit().await.map(|()| Fence { lease_id, epoch: epoch + 1 })
    }

    /// Starts a transaction, and returns it with the lease's epoch. Until the transaction ends, nobody else can acquire
    /// the lease or write under it.
    pub(crate) async fn lock_lease(&self, lease_id: LeaseId) -> Result<(Session, i64)> {
        let mut transaction = self.writers.transaction().await?;
        let select = format!("SELECT epoch FROM leases WHERE duty = ? {}", transaction.dialect.for_update());
        let epoch =
            transaction.fetch_number(sql!(select, lease_id)).await?.ok_or(Error::Damaged("a lease is missing"))?;
        Ok((transaction, epoch))
    }

    /// Starts a transaction, or fails if the lease has been acquired since `fence` was issued.
    pub(crate) async fn fenced_transaction(&self, fence: Fence) -> Result<Session> {
        let (transaction, epoch) = self.lock_lease(fence.lease_id).await?;
        if epoch == fence.epoch { Ok(transaction) } else { Err(Error::Fenced) }
    }
}
