//! Writes the books to the store. What cannot be written waits for the next attempt.

use std::sync::Arc;

use tidemark_core::alerts::TOO_SLOW;
use tidemark_store::{Batch, Error, Shelf};

use super::{Alarms, Books};
use crate::random::random_id;
use crate::{SAVE_DEADLINE, now};

impl Alarms {
    /// Returns whether all is saved.
    pub(super) async fn save(self: Arc<Self>) -> bool {
        let _alone = self.saving.lock().await;
        let error = self.save_wishes().await.and(self.save_state().await).err().map(|error| error.to_string());
        let mut books = self.books();
        if let Some(error) = error.as_ref().filter(|_| books.save_error.is_none()) {
            tracing::error!("the state of alerts cannot be written: {error}");
        }
        books.save_error = error;
        books.save_error.is_none()
    }

    /// Spawned, so that a write which misses the deadline still ends.
    pub(super) async fn save_in_time(self: &Arc<Self>) -> bool {
        let saved = tokio::time::timeout(SAVE_DEADLINE, self.runtime.spawn(self.clone().save())).await;
        // Among replicas that holds pages back, which must not happen in silence.
        if saved.is_err() && !self.leases.is_alone() {
            self.books().save_error.get_or_insert_with(|| TOO_SLOW.to_owned());
        }
        matches!(saved, Ok(Ok(true)))
    }

    async fn save_wishes(&self) -> Result<(), Error> {
        let batch = std::mem::take(&mut self.books().unsaved_wishes);
        if batch.is_empty() {
            return Ok(());
        }
        self.store.write(&batch).await.inspect_err(|_| self.books().unsaved_wishes.follow(batch))
    }

    async fn save_state(&self) -> Result<(), Error> {
        let take = |books: &mut Books| (std::mem::take(&mut books.unsaved), books.fence);
        let (mut batch, Some(fence)) = take(&mut self.books()) else { return Ok(()) };
        if batch.is_empty() {
            return Ok(());
        }
        if self.store.is_shared() {
            mark_new_edition(&mut batch);
        }
        self.store.write_under(fence, &batch).await.inspect_err(|_| self.books().unsaved.follow(batch))
    }
}

/// The other replicas read the books again only when this has changed.
fn mark_new_edition(batch: &mut Batch) {
    batch.put(Shelf::AlertsEdition, "", ("", now()), &random_id());
}
