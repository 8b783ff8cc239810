//! The alert manager: holds the alerting state behind a mutex, and has every change to it saved and sent.

use std::sync::{Arc, Mutex, MutexGuard};

use tidemark_store::Store;
use tokio::sync::watch;

use super::state::AlertingState;
use crate::cluster_set::ClusterSet;
use crate::leases::Leases;
use crate::mutex::lock;
use crate::settings::AlertingSettings;
use crate::supervisor::Supervisor;

pub struct AlertManager {
    pub(super) state: Mutex<AlertingState>,
    pub(super) store: Store,
    pub(super) leases: Arc<Leases>,
    pub(super) clusters: ClusterSet,
    pub(super) supervisor: Supervisor,
    pub(super) public_url: String,
    /// Held while the state is written to the store, or read from it.
    pub(super) store_lock: tokio::sync::Mutex<()>,
    /// Wakes the delivery workers when there may be something to send.
    pub(super) outbox_changed: watch::Sender<()>,
    /// A reload also ends a delivery worker's backoff, because it may have repaired the receiver.
    pub(super) settings: watch::Sender<Arc<AlertingSettings>>,
    pub(super) runtime: tokio::runtime::Handle,
}

impl AlertManager {
    pub(super) fn state(&self) -> MutexGuard<'_, AlertingState> {
        lock(&self.state)
    }

    /// Changes the state. Whatever changed is then saved and sent in the background.
    pub(super) fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut AlertingState) -> T) -> T {
        let mut state = self.state();
        let output = change(&mut state);
        if !state.leader_writes.is_empty() || !state.shared_writes.is_empty() {
            self.runtime.spawn(self.clone().save());
            self.outbox_changed.send_replace(());
        }
        output
    }

    pub fn settings(&self) -> Arc<AlertingSettings> {
        self.settings.borrow().clone()
    }

    pub fn set_reload_errors(&self, errors: Vec<String>) {
        self.state().reload_errors = errors;
    }
}
