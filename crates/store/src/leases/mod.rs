//! Which replica does what. A lease holds for as long as its holder is on the roll, by the database's clock; a replica
//! that is struck off never returns under that id. Each taking raises an epoch, which every write checks.

use tidemark_core::sharing::{Duty, Lease, Replica, ReplicaId, Roll};
use tidemark_types::Millis;

use crate::Store;
use crate::error::{Error, Result};
use crate::sql::{Session, sql};

/// The right to write for a duty, until someone takes it again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub duty: Duty,
    pub epoch: i64,
}

impl Store {
    pub async fn enlist(&self, Replica { id, crew }: Replica, name: &str, lasts: Millis) -> Result<()> {
        let now = self.roll.dialect().now();
        let insert = format!("INSERT INTO replicas (id, name, crew, expires_at) VALUES (?, ?, ?, {now} + ?)");
        self.roll.session().await?.run(sql!(insert, id, name.as_bytes(), crew, lasts)).await.map(drop)
    }

    /// Returns whether it was still on the roll.
    pub async fn renew(&self, replica: ReplicaId, lasts: Millis) -> Result<bool> {
        let update = format!("UPDATE replicas SET expires_at = {} + ? WHERE id = ?", self.roll.dialect().now());
        Ok(self.roll.session().await?.run(sql!(update, lasts, replica)).await? > 0)
    }

    pub async fn resign(&self, replica: ReplicaId) -> Result<()> {
        self.roll.session().await?.run(sql!("DELETE FROM replicas WHERE id = ?", replica)).await.map(drop)
    }

    pub async fn strike_off_expired(&self) -> Result<()> {
        let delete = format!("DELETE FROM replicas WHERE expires_at < {}", self.roll.dialect().now());
        self.roll.session().await?.run(sql!(delete)).await.map(drop)
    }

    /// The leases are read first, so that a holder who is missing has been struck off, and is not merely new.
    pub async fn roll(&self) -> Result<Roll> {
        let mut database = self.roll.session().await?;
        let leases = database.all(sql!("SELECT duty, holder, epoch FROM leases ORDER BY duty")).await?;
        let replicas = database.all(sql!("SELECT id, crew FROM replicas ORDER BY id")).await?;
        Ok(Roll {
            leases: leases.into_iter().map(|(duty, holder, epoch)| Lease { duty, holder, epoch }).collect(),
            replicas: replicas.into_iter().map(|(id, crew)| Replica { id, crew }).collect(),
        })
    }

    /// `None` if someone has taken it since it was seen. It waits for a write that is under way.
    pub async fn take(&self, Lease { duty, epoch, .. }: Lease, replica: ReplicaId) -> Result<Option<Fence>> {
        let update =
            sql!("UPDATE leases SET holder = ?, epoch = epoch + 1 WHERE duty = ? AND epoch = ?", replica, duty, epoch);
        Ok((self.roll.session().await?.run(update).await? > 0).then_some(Fence { duty, epoch: epoch + 1 }))
    }

    pub async fn give_up(&self, Lease { duty, epoch, .. }: Lease) -> Result<()> {
        let update = sql!("UPDATE leases SET holder = 0 WHERE duty = ? AND epoch = ?", duty, epoch);
        self.roll.session().await?.run(update).await.map(drop)
    }

    /// For the collector that has a database to itself.
    pub async fn seize(&self, duty: Duty) -> Result<Fence> {
        let (mut transaction, epoch) = self.transaction_on(duty).await?;
        transaction.run(sql!("UPDATE leases SET epoch = epoch + 1 WHERE duty = ?", duty)).await?;
        transaction.commit().await.map(|()| Fence { duty, epoch: epoch + 1 })
    }

    /// Until it ends, nobody can take the duty or write for it. Also returns the duty's epoch.
    pub(crate) async fn transaction_on(&self, duty: Duty) -> Result<(Session, i64)> {
        let mut transaction = self.writers.transaction().await?;
        let select = format!("SELECT epoch FROM leases WHERE duty = ? {}", transaction.dialect.for_update());
        let epoch = transaction.number(sql!(select, duty)).await?.ok_or(Error::Damaged("a lease is missing"))?;
        Ok((transaction, epoch))
    }

    pub(crate) async fn transaction_under(&self, fence: Fence) -> Result<Session> {
        let (transaction, epoch) = self.transaction_on(fence.duty).await?;
        if epoch == fence.epoch { Ok(transaction) } else { Err(Error::Fenced) }
    }
}
