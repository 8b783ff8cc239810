//! All the state of alerting, and the writes that let it survive a restart.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use tidemark_core::Snapshot;
use tidemark_core::alerts::{
    ActiveAlert, AlertChange, AlertNotification, DispatchInputs, Dispatcher, RecordChange, RuleEvaluator,
};
use tidemark_notify::{Receiver, one_line};
use tidemark_store::{Batch, Error, Fence, RecordKind, Store};
use tidemark_types::{Alert, AlertPhase, Millis, Name, Resolution, Silence};

use super::outbox::Outbox;
use crate::cluster::ClusterHandle;
use crate::settings::AlertingSettings;

/// A notification waits at most this many polls for other alerts that would join it in a digest.
const DIGEST_WAIT_POLLS: Millis = 3;
const MAX_RECENTLY_RESOLVED: usize = 200;

#[derive(Default)]
pub struct AlertingState {
    /// The fence of the alerts' lease. With `None`, another replica is the leader, and this state is a copy of its own.
    pub fence: Option<Fence>,
    /// The leader stores a new random revision with each write.
    pub revision: Option<Name>,
    pub settings: Arc<AlertingSettings>,
    /// By cluster.
    pub evaluators: BTreeMap<Name, RuleEvaluator>,
    pub notifier: Dispatcher,
    pub silences: Vec<Silence>,
    pub outbox: Outbox,
    /// Receivers that were removed from the settings, but must still be told when their alerts resolve.
    pub removed_receivers: Vec<Receiver>,
    /// Newest first. The store may not have them yet.
    pub recently_resolved: VecDeque<Alert>,
    pub reload_errors: Vec<String>,
    /// The receivers that have a delivery worker.
    pub receivers_with_worker: BTreeSet<Name>,
    /// Unsaved changes that only the leader may write.
    pub leader_writes: Batch,
    /// Unsaved silences and expected deletions, which any replica may write.
    pub shared_writes: Batch,
    pub save_error: Option<String>,
    longest_refresh: Millis,
}

/// The leader's state as the store has it.
pub struct StoredState {
    revision: Option<Name>,
    alerts: Vec<ActiveAlert>,
    notifier: Dispatcher,
    outbox: Outbox,
}

impl StoredState {
    pub async fn read(store: &Store, revision: Option<Name>) -> Result<Self, Error> {
        let alerts = store.list_records(RecordKind::OpenAlerts).await?;
        let notifier = Dispatcher::new(store.list_records(RecordKind::OpenNotifications).await?);
        Ok(Self { revision, alerts, notifier, outbox: Outbox::read(store).await? })
    }
}

impl AlertingState {
    pub fn new(settings: Arc<AlertingSettings>, clusters: &[Arc<ClusterHandle>]) -> Self {
        let evaluator = |cluster: &Arc<ClusterHandle>| {
            (cluster.name.clone(), RuleEvaluator::new(cluster.name.clone(), settings.policy.clone()))
        };
        Self {
            evaluators: clusters.iter().map(evaluator).collect(),
            settings,
            longest_refresh: clusters.iter().map(|cluster| cluster.refresh).max().unwrap_or(0),
            ..Self::default()
        }
    }

    /// Replaces this state with the stored one, and drops what was not saved. Returns the notifications that are
    /// still due, but that only this replica knows of.
    pub fn replace_with(
        &mut self,
        mut stored: StoredState,
        fence: Option<Fence>,
        clusters: &[Arc<ClusterHandle>],
        now: Millis,
    ) -> Vec<(Receiver, AlertNotification)> {
        let unstored =
            if self.fence.is_some() { self.notifier.resolutions_unknown_to(&stored.notifier, now) } else { Vec::new() };
        self.notifier = stored.notifier;
        self.outbox = stored.outbox;
        self.revision = stored.revision;
        self.fence = fence;
        self.leader_writes = Batch::default();
        self.save_error = None;
        self.recently_resolved.clear();
        let mut changes = Vec::new();
        for cluster in clusters {
            let Some(evaluator) = self.evaluators.get_mut(&cluster.name) else { continue };
            let alerts = stored.alerts.extract_if(.., |tracked| tracked.alert.cluster == cluster.name).collect();
            changes.extend(evaluator.restore(alerts, &cluster.group_filter, now));
            cluster.published().snapshot.iter().for_each(|last| evaluator.refresh_evidence(last));
        }
        // The remaining alerts are about clusters that the settings no longer have.
        changes.extend(stored.alerts.into_iter().map(|tracked| tracked.end(Resolution::Withdrawn, now)));
        self.apply_changes(changes, now);
        let with_receiver =
            |(name, notification): (Name, AlertNotification)| Some((self.receiver(&name)?.clone(), notification));
        unstored.into_iter().filter_map(with_receiver).collect()
    }

    pub fn evaluate(&mut self, cluster: &str, snapshot: &Snapshot, previous_poll_at: Option<Millis>, now: Millis) {
        match self.evaluators.get_mut(cluster) {
            Some(evaluator) if self.fence.is_none() => evaluator.refresh_evidence(snapshot),
            _ => self.step_evaluator(cluster, |evaluator| evaluator.step(snapshot, previous_poll_at), now),
        }
    }

    /// Only the leader runs `step`.
    pub fn step_evaluator(
        &mut self,
        cluster: &str,
        step: impl FnOnce(&mut RuleEvaluator) -> Vec<AlertChange>,
        now: Millis,
    ) {
        let changes = self.evaluators.get_mut(cluster).filter(|_| self.fence.is_some()).map(step).unwrap_or_default();
        self.apply_changes(changes, now);
    }

    pub fn reload(&mut self, settings: Arc<AlertingSettings>, now: Millis) {
        let evaluators = self.evaluators.values_mut();
        let changes = evaluators.flat_map(|evaluator| evaluator.set_policy(settings.policy.clone(), now)).collect();
        self.removed_receivers.extend(self.settings.receivers.iter().cloned());
        self.removed_receivers.retain(|old| settings.receivers.iter().all(|new| new.name != old.name));
        self.settings = settings;
        self.apply_changes(changes, now);
    }

    /// Puts the changes to alerts, and the notifications that they cause, in one batch. A crash keeps both or neither.
    pub fn apply_changes(&mut self, changes: Vec<AlertChange>, now: Millis) {
        for expired in self.silences.extract_if(.., |silence| silence.expires_at <= now) {
            self.shared_writes.remove(RecordKind::Silences, &expired.id);
        }
        if self.fence.is_none() {
            return;
        }
        let resolved: Vec<_> = changes.into_iter().filter_map(|change| self.record_alert_change(change)).collect();
        for change in self.plan_notifications(&resolved, now) {
            self.record_notification_change(change, now);
        }
        self.removed_receivers.retain(|receiver| {
            self.notifier.has_unresolved_notification(&receiver.name)
                || self.outbox.queued(&receiver.name).next().is_some()
        });
        let names: Vec<_> = self.receivers().map(|receiver| receiver.name.clone()).collect();
        self.outbox.retain_receivers(&names, &mut self.leader_writes);
    }

    fn receivers(&self) -> impl Iterator<Item = &Receiver> {
        self.settings.receivers.iter().chain(&self.removed_receivers)
    }

    pub fn receiver(&self, name: &Name) -> Option<&Receiver> {
        self.receivers().find(|receiver| receiver.name == *name)
    }

    /// Returns the alert if the change resolved it.
    fn record_alert_change(&mut self, change: AlertChange) -> Option<Alert> {
        match change {
            AlertChange::Advanced(tracked) => {
                let alert = &tracked.alert;
                if alert.fired_at == Some(alert.latest.as_of) {
                    log_alert(alert, "fires");
                }
                self.leader_writes.put(RecordKind::OpenAlerts, &alert.id, ("", alert.pending_since), &tracked);
                None
            }
            AlertChange::Ended(alert) => {
                self.leader_writes.remove(RecordKind::OpenAlerts, &alert.id);
                let index = (alert.group.as_deref().unwrap_or_default(), alert.resolved_at?);
                log_alert(&alert, "is resolved");
                self.leader_writes.put(RecordKind::PastAlerts, &alert.id, index, &alert);
                self.recently_resolved.truncate(MAX_RECENTLY_RESOLVED - 1);
                self.recently_resolved.push_front(alert.clone());
                Some(alert)
            }
        }
    }

    fn plan_notifications(&mut self, resolved: &[Alert], now: Millis) -> Vec<RecordChange> {
        let self_grouping = self.receivers().filter(|receiver| receiver.channel.groups_alerts());
        let self_grouping: Vec<_> = self_grouping.map(|receiver| receiver.name.clone()).collect();
        self.notifier.dispatch(&DispatchInputs {
            alerts: self.evaluators.values().flat_map(RuleEvaluator::alerts).collect(),
            ended: resolved,
            silences: &self.silences,
            self_grouping: &self_grouping,
            remind_every: self.settings.policy.remind_every,
            digest_wait: DIGEST_WAIT_POLLS * self.longest_refresh,
            now,
        })
    }

    fn record_notification_change(&mut self, change: RecordChange, now: Millis) {
        let key = format!("{}/{}", change.record.id, change.record.receiver);
        if change.is_resolved {
            self.leader_writes.remove(RecordKind::OpenNotifications, &key);
        } else {
            self.leader_writes.put(RecordKind::OpenNotifications, &key, ("", now), &change.record);
        }
        if let Some(notification) = change.notification {
            self.outbox.push(change.record.receiver, notification, now, &mut self.leader_writes);
        }
    }

    /// The pending and the firing alerts.
    pub fn open_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.evaluators.values().flat_map(RuleEvaluator::alerts)
    }

    pub fn firing_groups(&self, cluster: &str) -> BTreeSet<Name> {
        let alerts = self.evaluators.get(cluster).into_iter().flat_map(RuleEvaluator::alerts);
        alerts.filter(|alert| alert.state == AlertPhase::Firing).filter_map(|alert| alert.group.clone()).collect()
    }
}

fn log_alert(alert: &Alert, verb: &str) {
    let Alert { rule, cluster, group, latest, .. } = alert;
    let group = group.as_ref().map(|group| format!("group `{group}` of ")).unwrap_or_default();
    tracing::info!("{}", one_line(&format!("alert `{rule}` on {group}cluster `{cluster}` {verb}: {}", latest.reason)));
}
