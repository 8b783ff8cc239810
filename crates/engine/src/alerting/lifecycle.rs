//! The alert manager's entry points: its start, each poll, and a reload of its settings.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tidemark_core::Snapshot;
use tidemark_store::{Error, Store};
use tidemark_types::{Millis, Name};
use tokio::sync::watch;

use super::manager::AlertManager;
use super::state::AlertingState;
use super::timers;
use crate::clock::now;
use crate::cluster_set::ClusterSet;
use crate::leases::Leases;
use crate::settings::AlertingSettings;
use crate::supervisor::Supervisor;

impl AlertManager {
    pub async fn start(
        settings: AlertingSettings,
        public_url: String,
        clusters: &ClusterSet,
        store: &Store,
        leases: &Arc<Leases>,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, Error> {
        let settings = Arc::new(settings);
        let manager = Arc::new(Self {
            state: Mutex::new(AlertingState::new(settings.clone(), clusters.all())),
            store: store.clone(),
            leases: leases.clone(),
            clusters: clusters.clone(),
            supervisor: supervisor.clone(),
            public_url,
            store_lock: Default::default(),
            outbox_changed: watch::Sender::new(()),
            settings: watch::Sender::new(settings),
            runtime: tokio::runtime::Handle::current(),
        });
        manager.read_store().await?;
        manager.spawn_delivery_workers();
        timers::spawn_all(&manager);
        Ok(manager)
    }

    /// Evaluates the rules on a poll, and returns the groups that have a firing alert. It blocks.
    /// `previous_poll_at` is `None` if polling was interrupted before this poll.
    pub fn evaluate(
        self: &Arc<Self>,
        cluster: &str,
        snapshot: &Snapshot,
        previous_poll_at: Option<Millis>,
    ) -> BTreeSet<Name> {
        // A silence that was set on another replica must apply from this poll.
        if self.state().fence.is_some() {
            self.runtime.block_on(self.refresh_from_store());
        }
        self.update(|state| {
            state.evaluate(cluster, snapshot, previous_poll_at, now());
            state.firing_groups(cluster)
        })
    }

    pub fn reload(self: &Arc<Self>, settings: AlertingSettings) {
        let settings = Arc::new(settings);
        self.update(|state| state.reload(settings.clone(), now()));
        self.spawn_delivery_workers();
        self.settings.send_replace(settings);
        self.outbox_changed.send_replace(());
    }
}
