//! Writes the alerting state to the store. A write that fails is kept for the next attempt.

use std::sync::Arc;

use tidemark_core::alerts::SLOW_DATABASE_MESSAGE;
use tidemark_store::{Error, RecordKind};

use super::manager::AlertManager;
use crate::clock::now;
use crate::random::random_id;
use crate::settings::SAVE_TIMEOUT;

impl AlertManager {
    /// Returns whether everything is saved.
    pub async fn save(self: Arc<Self>) -> bool {
        let _exclusive = self.store_lock.lock().await;
        let shared = self.save_shared_writes().await;
        let leader = self.save_leader_writes().await;
        let error = shared.and(leader).err().map(|error| error.to_string());
        let mut state = self.state();
        if let Some(error) = error.as_ref().filter(|_| state.save_error.is_none()) {
            tracing::error!("the state of alerts cannot be written: {error}");
        }
        state.save_error = error;
        state.save_error.is_none()
    }

    /// The save is a task of its own, so that it continues after the timeout.
    pub(super) async fn save_with_timeout(self: &Arc<Self>) -> bool {
        let saved = tokio::time::timeout(SAVE_TIMEOUT, self.runtime.spawn(self.clone().save())).await;
        // With several replicas, a slow save delays notifications. The error makes the delay visible.
        if saved.is_err() && !self.leases.is_only_replica() {
            self.state().save_error.get_or_insert_with(|| SLOW_DATABASE_MESSAGE.to_owned());
        }
        matches!(saved, Ok(Ok(true)))
    }

    async fn save_shared_writes(&self) -> Result<(), Error> {
        let batch = std::mem::take(&mut self.state().shared_writes);
        if batch.is_empty() {
            return Ok(());
        }
        self.store.write(&batch).await.inspect_err(|_| self.state().shared_writes.restore_earlier(batch))
    }

    async fn save_leader_writes(&self) -> Result<(), Error> {
        let (mut batch, fence) = {
            let mut state = self.state();
            (std::mem::take(&mut state.leader_writes), state.fence)
        };
        let Some(fence) = fence.filter(|_| !batch.is_empty()) else { return Ok(()) };
        if self.store.is_shared() {
            // The other replicas read the state again only when its revision has changed.
            batch.put(RecordKind::AlertStateVersion, "", ("", now()), &random_id());
        }
        self.store.write_fenced(fence, &batch).await.inspect_err(|_| self.state().leader_writes.restore_earlier(batch))
    }
}
