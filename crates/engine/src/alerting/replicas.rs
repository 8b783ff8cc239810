//! Alerting with several replicas. The leader evaluates and notifies, and the others show what it stores.
//! Any replica accepts silences and expected deletions.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::leases::ALERTS_LEASE;
use tidemark_store::{Error, RecordKind};
use tidemark_types::{MINUTE, Millis, Name, Silence};

use super::manager::AlertManager;
use super::state::{AlertingState, StoredState};
use crate::clock::now;
use crate::random::random_id;

const EXPECTED_DELETION_TTL: Millis = 10 * MINUTE;
/// How long a poll or a request waits for a read of the store.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);
/// A read holds the store lock, and every notification needs that lock for its save. So a read must end.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// A cluster, a group, and the time until which the group may disappear. It is stored as a JSON array.
type ExpectedDeletion = (Name, Name, Millis);

impl AlertManager {
    /// Two replicas that both notify are worse than a late notification. So nothing is sent while the lease is in doubt,
    /// or while the next leader could not learn from the store what was sent.
    pub(super) fn may_notify(&self, state: &AlertingState) -> bool {
        state.fence.is_some()
            && state.fence == self.leases.fence(ALERTS_LEASE)
            && self.leases.are_valid()
            && (self.leases.is_only_replica() || state.save_error.is_none())
    }

    /// A user who deletes groups through Tidemark needs no notification that they are gone.
    pub async fn expect_deletion<'a>(self: &Arc<Self>, cluster: &Name, groups: impl Iterator<Item = &'a Name>) {
        let until = now() + EXPECTED_DELETION_TTL;
        self.update(|state| {
            for deletion in groups.map(|group| (cluster.clone(), group.clone(), until)) {
                state.shared_writes.put(RecordKind::ExpectedDeletions, &random_id(), ("", until), &deletion);
                apply_expected_deletion(state, &deletion);
            }
        });
        self.save_with_timeout().await;
        self.store.delete_records_before(RecordKind::ExpectedDeletions, now()).await.ok();
    }

    /// Reads what the other replicas have stored. If that fails, the state stays as it is, and the leases report the outage.
    pub async fn refresh_from_store(self: &Arc<Self>) {
        if self.store.is_shared() {
            let manager = self.clone();
            let reading = self.runtime.spawn(async move { manager.read_store().await });
            tokio::time::timeout(REFRESH_TIMEOUT, reading).await.ok();
        }
    }

    pub(super) async fn read_store(self: &Arc<Self>) -> Result<(), Error> {
        let _exclusive = self.store_lock.lock().await;
        let reading = async {
            self.read_shared_records().await?;
            self.read_leader_state().await
        };
        tokio::time::timeout(READ_TIMEOUT, reading).await.map_err(|_| Error::Unreachable)??;
        self.outbox_changed.send_replace(());
        Ok(())
    }

    async fn read_shared_records(&self) -> Result<(), Error> {
        let silences = self.store.list_records::<Silence>(RecordKind::Silences).await?;
        let deletions = self.store.list_records::<ExpectedDeletion>(RecordKind::ExpectedDeletions).await?;
        let mut state = self.state();
        if state.shared_writes.is_empty() {
            state.silences = silences;
        }
        for deletion in deletions.iter().filter(|(.., until)| *until > now()) {
            apply_expected_deletion(&mut state, deletion);
        }
        Ok(())
    }

    /// Does nothing while this replica stays the leader, because its memory is then the authority.
    async fn read_leader_state(self: &Arc<Self>) -> Result<(), Error> {
        let fence = self.leases.fence(ALERTS_LEASE);
        let is_role_unchanged = fence == self.state().fence;
        if fence.is_some() && is_role_unchanged {
            return Ok(());
        }
        let revision = self.store.find_record(RecordKind::AlertStateVersion, "").await?;
        if is_role_unchanged && revision.is_some() && revision == self.state().revision {
            return Ok(());
        }
        let stored = StoredState::read(&self.store, revision).await?;
        let unstored = self.update(|state| state.replace_with(stored, fence, self.clusters.all(), now()));
        for (receiver, notification) in unstored {
            let manager = self.clone();
            self.runtime.spawn(async move { manager.send_once(&receiver, &notification, now()).await });
        }
        if fence.is_some() && self.store.is_shared() {
            tracing::info!("this replica evaluates the alerts");
        }
        Ok(())
    }
}

fn apply_expected_deletion(state: &mut AlertingState, (cluster, group, until): &ExpectedDeletion) {
    if let Some(evaluator) = state.evaluators.get_mut(cluster) {
        evaluator.expect_deletion(group, *until);
    }
}
