//! Changes of role, and the syncs with the store that they depend on.

use tidemark_types::{Millis, Resolution, SECOND};

use super::state::{AlertMachine, Role};
use crate::alert_machine::io::Effect;
use crate::alert_machine::stored::{ExpectedChange, Read, SharedRecords, StoredState, SyncError, SyncResponse, Write};
use crate::leases::{ALERTS_LEASE, LeaseStatus, Log};

impl AlertMachine {
    fn held_epoch(&self) -> Option<i64> {
        match self.leases.status(ALERTS_LEASE) {
            LeaseStatus::Held { epoch, .. } => Some(epoch),
            _ => None,
        }
    }

    /// A follower becomes the leader only in `handle_synced`, because it must first read what the last leader stored.
    pub(super) fn update_role(&mut self, now: Millis) {
        let (Role::Leader { epoch } | Role::Isolated { epoch }) = self.role else { return };
        if self.held_epoch() != Some(epoch) {
            return self.become_follower();
        }
        // Even a replica that was alone cannot know that it still is, so only an exclusive database needs no check.
        let is_isolated = self.leases.is_shared() && self.store_problem(now).is_some();
        self.role = if is_isolated { Role::Isolated { epoch } } else { Role::Leader { epoch } };
    }

    pub(super) fn store_problem(&self, now: Millis) -> Option<&str> {
        let lease_problem = (!self.leases.is_valid(now)).then_some("the database does not answer");
        lease_problem.or(self.sync.problem(self.refresh.0.clamp(2 * SECOND, 10 * SECOND), now))
    }

    /// Why this replica cannot do the leader's work, if no other replica can be relied on to do it.
    pub(super) fn isolation_cause(&self, now: Millis) -> Option<&str> {
        match self.role {
            Role::Isolated { .. } => self.store_problem(now),
            Role::Follower if self.held_epoch().is_some() => self.store_problem(now),
            _ => None,
        }
    }

    fn become_follower(&mut self) {
        self.role = Role::Follower;
        self.sync.discard_leader_writes();
        self.version = None;
        self.sync.next_read_at = 0;
        self.log([Log::Info("this replica no longer evaluates the alerts".to_owned())]);
    }

    pub(super) fn request_sync(&mut self, now: Millis) {
        let epoch = self.held_epoch();
        let is_taking_over = epoch.is_some() && !self.evaluates();
        let read_every = match (is_taking_over, self.leases.is_shared()) {
            _ if self.is_stopping => None,
            (true, _) => Some(0),
            (false, true) => Some((self.refresh.0 / 4).clamp(SECOND / 4, 2 * SECOND)),
            (false, false) => None,
        };
        let read = || match self.role {
            Role::Follower => Read::StateUnlessVersion(self.version.clone().filter(|_| !is_taking_over)),
            // Each save also reads the silences, so a send respects one that was set on another replica.
            _ if self.leases.is_shared() => Read::SharedRecords,
            _ => Read::Nothing,
        };
        if let Some(request) = self.sync.begin(self.last_id + 1, epoch, read, read_every, now) {
            self.last_id += 1;
            self.effects.push(Effect::Sync(self.last_id, request));
        }
    }

    pub(super) fn handle_synced(&mut self, id: u64, outcome: Result<SyncResponse, SyncError>, now: Millis) {
        let error = match &outcome {
            Ok(_) => None,
            Err(SyncError::Fenced) => Some("another replica has taken over"),
            Err(SyncError::Failed(cause)) => Some(cause.as_str()),
        };
        let was_failing = self.sync.error.is_some();
        let Some(sync) = self.sync.end(id, error, now) else { return };
        if let Some(error) = error.filter(|_| !was_failing) {
            self.log([Log::Error(format!("the state of alerts cannot be written or read: {error}"))]);
        }
        // After `Fenced`, the next read of the lease table makes this replica a follower. Until then it is isolated.
        let Ok(SyncResponse { shared, state }) = outcome else { return };
        if let Some(shared) = shared {
            self.load_shared_records(shared, now);
        }
        if let Some(state) = state.filter(|_| !self.evaluates()) {
            // State that was read before the lease was taken may lack the last leader's final writes.
            if let Some(epoch) = sync.epoch.filter(|epoch| Some(*epoch) == self.held_epoch()) {
                self.role = Role::Leader { epoch };
                self.log(self.leases.is_shared().then(|| Log::Info("this replica evaluates the alerts".to_owned())));
            }
            self.load_state(state, now);
        }
    }

    fn load_shared_records(&mut self, shared: SharedRecords, now: Millis) {
        let mut silences = shared.silences;
        for write in self.sync.unsaved_shared_writes() {
            let Write::Silence { id, silence } = write else { continue };
            silences.retain(|stored| stored.id != *id);
            silences.extend(silence.clone());
        }
        self.needs_dispatch |= silences != self.silences;
        self.silences = silences;
        for change in shared.expected_changes.iter().filter(|ExpectedChange(_, _, until, _)| *until > now) {
            self.expect_change(change);
        }
    }

    fn load_state(&mut self, mut state: StoredState, now: Millis) {
        self.version = state.version;
        self.has_loaded = true;
        self.recently_ended.clear();
        self.open = state.alerts.iter().map(|active| (active.alert.id.clone(), active.alert.clone())).collect();
        let notifications = (state.notifications, state.released_queue);
        let warnings = self.outbox.load(
            notifications,
            state.deliveries,
            self.leases.is_shared(),
            now,
            &mut self.sync.leader_writes,
        );
        let about_receivers = state.alerts.extract_if(.., |active| active.alert.receiver.is_some());
        self.failing_receivers.0 =
            about_receivers.filter_map(|active| Some((active.alert.receiver.clone()?, active.alert))).collect();
        if self.evaluates() {
            self.log(warnings);
            self.end_alerts(self.outbox.find_orphans(&self.open, now), now);
        }

        for cluster in 0..self.clusters.len() {
            let evaluates = self.evaluates();
            let alerts = &mut self.clusters[cluster];
            let own = state.alerts.extract_if(.., |active| active.alert.cluster == alerts.spec.name).collect();
            let evaluated_until = state.evaluated_until.iter().find(|(name, _)| *name == alerts.spec.name);
            let mut changes = alerts.restore(own, evaluated_until.map(|(_, at)| *at), now);
            if evaluates {
                changes.extend(alerts.evaluate_unconfirmed());
            }
            self.apply_cluster_changes(cluster, changes, now);
        }
        // The remaining alerts are about clusters that the settings no longer have.
        self.apply_changes(
            state.alerts.into_iter().map(|active| active.end(Resolution::Withdrawn, now)).collect(),
            now,
        );
        if !self.evaluates() {
            self.sync.discard_leader_writes();
        }
        self.needs_dispatch = true;
    }
}
