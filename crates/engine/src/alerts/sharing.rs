//! Alerts among replicas. One judges and pages; the others show what it stores, and any of them takes silences.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::sharing::ALERTS;
use tidemark_store::{Error, Shelf};
use tidemark_types::{MINUTE, Millis, Name, Silence};

use super::books::Stored;
use super::{Alarms, Books};
use crate::now;
use crate::random::random_id;

const EXCUSED_FOR: Millis = 10 * MINUTE;
const REFRESH_DEADLINE: Duration = Duration::from_secs(1);
/// Pages wait behind it.
const LONGEST_READ: Duration = Duration::from_secs(30);

/// A cluster, a group, and until when it may vanish.
type Excuse = (Name, Name, Millis);

impl Alarms {
    /// A second pager would be worse than a late page, so a lease in doubt holds pages back, as does a page that the
    /// next holder could not know of.
    pub(super) fn may_page(&self, books: &Books) -> bool {
        books.fence.is_some()
            && books.fence == self.leases.fence(ALERTS)
            && self.leases.is_sure()
            && (self.leases.is_alone() || books.save_error.is_none())
    }

    /// Whoever deletes a group through Tidemark needs no page to say that it is gone.
    pub async fn excuse<'a>(self: &Arc<Self>, cluster: &Name, groups: impl Iterator<Item = &'a Name>) {
        self.amend(|books| {
            for excuse in groups.map(|group| (cluster.clone(), group.clone(), now() + EXCUSED_FOR)) {
                books.unsaved_wishes.put(Shelf::Excuses, &random_id(), ("", excuse.2), &excuse);
                books.excuse(&excuse);
            }
        });
        self.save_in_time().await;
        self.store.forget(Shelf::Excuses, now()).await.ok();
    }

    /// While the database fails, the books stand as they are; the leases report that.
    pub(super) async fn refresh_in_time(self: &Arc<Self>) {
        if self.store.is_shared() {
            let alarms = self.clone();
            tokio::time::timeout(REFRESH_DEADLINE, self.runtime.spawn(async move { alarms.read_store().await }))
                .await
                .ok();
        }
    }

    pub(super) async fn read_store(self: &Arc<Self>) -> Result<(), Error> {
        let _alone = self.saving.lock().await;
        let reading = async {
            self.read_wishes().await?;
            self.read_state().await
        };
        tokio::time::timeout(LONGEST_READ, reading).await.map_err(|_| Error::Away)??;
        self.mail.send_replace(());
        Ok(())
    }

    async fn read_wishes(&self) -> Result<(), Error> {
        let silences = self.store.all::<Silence>(Shelf::Silences).await?;
        let excuses = self.store.all::<Excuse>(Shelf::Excuses).await?;
        let mut books = self.books();
        if books.unsaved_wishes.is_empty() {
            books.silences = silences;
        }
        excuses.iter().filter(|(.., until)| *until > now()).for_each(|excuse| books.excuse(excuse));
        Ok(())
    }

    /// For as long as this replica judges, its memory is the authority.
    async fn read_state(self: &Arc<Self>) -> Result<(), Error> {
        let (fence, held) = (self.leases.fence(ALERTS), self.books().fence);
        if fence.is_some() && fence == held {
            return Ok(());
        }
        let edition = self.store.find(Shelf::AlertsEdition, "").await?;
        if fence == held && edition.is_some() && edition == self.books().edition {
            return Ok(());
        }
        let stored = Stored::read(&self.store, edition).await?;
        for (receiver, message) in self.amend(|books| books.replace(stored, fence, &self.clusters, now())) {
            let alarms = self.clone();
            self.runtime.spawn(async move { alarms.attempt(&receiver, &message, now()).await });
        }
        if fence.is_some() && self.store.is_shared() {
            tracing::info!("this replica judges the alerts");
        }
        Ok(())
    }
}

impl Books {
    fn excuse(&mut self, (cluster, group, until): &Excuse) {
        if let Some(watch) = self.watches.get_mut(cluster) {
            watch.excuse(group, *until);
        }
    }
}
