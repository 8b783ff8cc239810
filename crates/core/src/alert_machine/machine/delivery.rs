//! Brings the outboxes up to date, begins sends, and records their outcomes.

use tidemark_types::{Delivery, Millis, Name, SECOND};

use super::state::{AlertMachine, context};
use crate::alert_machine::details::find_details;
use crate::alert_machine::io::Effect;
use crate::alert_machine::notifications::OpenAlerts;
use crate::alert_machine::outbox::Outgoing;
use crate::alert_machine::outbox::SendOutcome;
use crate::alert_machine::own_alerts::Origin;
use crate::alert_machine::stored::{Write, Writes};
use crate::alerts::{AlertChange, AlertNotification};

/// With an exclusive database no other replica can repeat a notification, so a send waits only this long for its save.
const EXCLUSIVE_SAVE_TIMEOUT: Millis = 2 * SECOND;

impl AlertMachine {
    /// Its cost grows with the alerts of all clusters, so it runs at ticks and not at polls.
    pub(super) fn dispatch(&mut self, now: Millis) {
        self.needs_dispatch = false;
        self.last_dispatch_at = now;
        if self.evaluates() {
            self.reconcile_outbox(now);
            self.check_receivers(now);
        }
        self.check_isolation(now);
    }

    fn reconcile_outbox(&mut self, now: Millis) {
        let context = context(&self.settings, self.refresh, &self.open, &self.silences, now);
        self.outbox.reconcile(&context, &mut self.sync.leader_writes);
    }

    fn check_receivers(&mut self, now: Millis) {
        let context = context(&self.settings, self.refresh, &self.open, &self.silences, now);
        let origin =
            Origin { cluster: &self.clusters[0].spec.name, health_receivers: &self.settings.policy.health_receivers };
        let changes = self.failing_receivers.check(&self.outbox, &origin, &context);
        self.apply_changes(changes, now);
    }

    fn check_isolation(&mut self, now: Millis) {
        let cause = self.isolation_cause(now).map(str::to_owned);
        let main = context(&self.settings, self.refresh, &self.open, &self.silences, now);
        let origin =
            Origin { cluster: &self.clusters[0].spec.name, health_receivers: &self.settings.policy.health_receivers };
        let waiting = self.outbox.queues.iter().flat_map(|queue| queue.waiting_alerts(&main));
        let change = self.isolation.check(&self.replica_name, cause.as_deref(), waiting, &origin, &main);

        let open = self.isolation_alerts();
        let context = context(&self.settings, self.refresh, &open, &self.silences, now);
        let mut ended = OpenAlerts::new();
        if let Some(AlertChange::Ended(alert)) = change {
            ended.insert(alert.id.clone(), alert);
            self.isolation_outbox.annotate(&mut ended, &context);
            self.isolation_outbox.end_alerts(&ended, now, &mut Writes::default());
        }
        self.isolation_outbox.reconcile(&context, &mut Writes::default());
        for alert in ended.into_values() {
            self.sync.shared_writes.push(Write::PastAlert(Box::new(alert)));
        }
    }

    fn isolation_alerts(&self) -> OpenAlerts {
        self.isolation.alert.iter().map(|alert| (alert.id.clone(), alert.clone())).collect()
    }

    pub(super) fn deliver(&mut self, now: Millis) {
        if self.is_stopping {
            return;
        }
        let open = self.isolation_alerts();
        let local = context(&self.settings, self.refresh, &open, &self.silences, now);
        let mut outgoing =
            self.isolation_outbox.deliver(|_, _| true, &local, &mut self.last_id, &mut Writes::default());
        if self.is_leader() {
            let saved_count = self.sync.saved_count;
            let is_exclusive = !self.leases.is_shared();
            let is_save_failing = self.sync.error.is_some();
            let is_saved = |write_count, since| {
                write_count <= saved_count
                    || (is_exclusive && (is_save_failing || now - since >= EXCLUSIVE_SAVE_TIMEOUT))
            };
            let context = context(&self.settings, self.refresh, &self.open, &self.silences, now);
            outgoing.extend(self.outbox.deliver(is_saved, &context, &mut self.last_id, &mut self.sync.leader_writes));
        }
        for Outgoing { id, receiver, mut notification, due_at } in outgoing {
            self.add_details(&mut notification);
            self.effects.push(Effect::Send { id, receiver, notification, due_at });
        }
    }

    fn add_details(&self, notification: &mut AlertNotification) {
        for alert in notification.alerts.iter().filter(|alert| alert.resolved_at.is_none()) {
            let cluster = self.clusters.iter().find(|cluster| cluster.spec.name == alert.cluster);
            let details = cluster.and_then(|cluster| find_details(alert, cluster.last_snapshot.as_ref()?));
            notification.details.extend(details.map(|details| (alert.id.clone(), details)));
        }
    }

    pub(super) fn handle_sent(&mut self, id: u64, outcome: SendOutcome, now: Millis) {
        if self.isolation_outbox.is_waiting_for(id) {
            let open = self.isolation_alerts();
            let context = context(&self.settings, self.refresh, &open, &self.silences, now);
            self.isolation_outbox.finish_attempt(id, outcome, &context, &mut Writes::default());
        } else if self.evaluates() && self.outbox.is_waiting_for(id) {
            self.report_missed_alerts(now);
            let context = context(&self.settings, self.refresh, &self.open, &self.silences, now);
            for alert in self.outbox.finish_attempt(id, outcome, &context, &mut self.sync.leader_writes) {
                self.sync.leader_writes.push(Write::PastAlert(Box::new(alert.clone())));
                self.remember_ended(alert);
            }
            self.needs_dispatch = true;
        }
    }

    /// A success clears a receiver's missed alerts, so `receiver-failing` must name them first.
    fn report_missed_alerts(&mut self, now: Millis) {
        if self.needs_dispatch && self.outbox.queues.iter().any(|queue| queue.has_last_attempt_failed()) {
            self.dispatch(now);
        }
    }

    /// Only the leader has an outbox. On any other replica, the driver sends the resolution itself.
    pub(super) fn record_test(
        &mut self,
        receiver: &Name,
        delivery: Delivery,
        resolution: Option<AlertNotification>,
        now: Millis,
    ) {
        if !self.evaluates() {
            return;
        }
        self.report_missed_alerts(now);
        let writes = &mut self.sync.leader_writes;
        if let Some(queue) = self.outbox.queue_mut(receiver) {
            if delivery.delivered {
                queue.end_backoff();
            }
            queue.record_delivery(delivery, writes);
        }
        resolution
            .into_iter()
            .for_each(|resolution| self.outbox.add_test_resolution(receiver, resolution, now, writes));
        self.needs_dispatch = true;
    }
}
