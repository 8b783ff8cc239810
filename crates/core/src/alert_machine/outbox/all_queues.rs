//! The queues of all receivers.

use std::collections::BTreeMap;

use tidemark_types::{Alert, AlertPhase, Delivery, Millis, Name, Resolution};

use super::queue::Queue;
use crate::alert_machine::notifications::{Context, NotificationRecord, OpenAlerts, ReleasedQueueEntry, upgrade};
use crate::alert_machine::outbox::outcome::SendOutcome;
use crate::alert_machine::settings::ReceiverSpec;
use crate::alert_machine::stored::{Write, Writes};
use crate::alerts::AlertNotification;
use crate::leases::Log;

#[derive(Default)]
pub struct Outbox {
    /// In the order of the settings, and then the removed receivers.
    pub queues: Vec<Queue>,
}

/// A notification to send now.
pub struct Outgoing {
    pub id: u64,
    pub receiver: Name,
    pub notification: AlertNotification,
    pub due_at: Millis,
}

impl Outbox {
    pub fn set_receivers(&mut self, specs: &[ReceiverSpec]) {
        let mut old = std::mem::take(&mut self.queues);
        for spec in specs {
            let mut queue = old
                .extract_if(.., |queue| queue.spec.name == spec.name)
                .next()
                .unwrap_or_else(|| Queue::new(spec.clone()));
            queue.spec = spec.clone();
            queue.is_removed = false;
            queue.end_backoff();
            self.queues.push(queue);
        }
        for mut queue in old {
            queue.is_removed = true;
            queue.end_backoff();
            self.queues.push(queue);
        }
    }

    pub fn queue_mut(&mut self, receiver: &str) -> Option<&mut Queue> {
        self.queues.iter_mut().find(|queue| *queue.spec.name == *receiver)
    }

    /// Replaces the records with stored ones. Those of a receiver that the settings do not have are dropped.
    pub(in crate::alert_machine) fn load(
        &mut self,
        (mut records, released_queue): (Vec<NotificationRecord>, Vec<ReleasedQueueEntry>),
        mut deliveries: Vec<(Name, Vec<Delivery>)>,
        is_shared: bool,
        now: Millis,
        writes: &mut Writes,
    ) -> Vec<Log> {
        for record in upgrade(&mut records, &released_queue) {
            writes.push(Write::Notification {
                receiver: record.receiver.clone(),
                id: record.id.clone(),
                record: Some(record),
            });
        }
        released_queue.iter().for_each(|entry| writes.push(Write::RemoveReleasedQueueEntry { seq: entry.seq }));
        for queue in &mut self.queues {
            let own_records = records.extract_if(.., |record| record.receiver == queue.spec.name).collect();
            let own_deliveries = deliveries.extract_if(.., |(name, _)| *name == queue.spec.name).next();
            queue.load(own_records, own_deliveries.unwrap_or_default().1, is_shared, now);
        }
        deliveries.into_iter().for_each(|(receiver, _)| writes.push(Write::Deliveries { receiver, deliveries: None }));
        let drop_record = |NotificationRecord { receiver, id, .. }| {
            let warning =
                format!("notification {id} is dropped, because the settings no longer have its receiver `{receiver}`");
            writes.push(Write::Notification { receiver, id, record: None });
            Log::Warning(warning)
        };
        records.into_iter().map(drop_record).collect()
    }

    /// The alerts that a record has as open, but that are not. Only damage to the store causes that.
    pub fn find_orphans(&self, open: &OpenAlerts, now: Millis) -> Vec<Alert> {
        let copies = self.queues.iter().flat_map(|queue| queue.records.values()).flat_map(|record| &record.alerts);
        let orphans = copies.filter(|alert| alert.state == AlertPhase::Firing && !open.contains_key(&alert.id));
        let close = |alert: &Alert| Alert {
            state: AlertPhase::Resolved,
            resolved_at: Some(now),
            resolution: Some(Resolution::Withdrawn),
            ..alert.clone()
        };
        orphans.map(close).collect()
    }

    /// Sets `notified` and `undelivered` in each of `alerts`.
    pub fn annotate(&self, alerts: &mut OpenAlerts, context: &Context<'_>) {
        alerts.values_mut().for_each(|alert| alert.notified = Some(Vec::new()));
        for queue in &self.queues {
            for accepted in queue.accepted_alerts() {
                let notified = alerts.get_mut(&accepted.id).and_then(|alert| alert.notified.as_mut());
                notified.into_iter().for_each(|notified| notified.push(queue.spec.name.clone()));
            }
            // An alert that is clearing is not waiting any more, but the receiver still lacks it.
            for record in
                queue.records.values().filter(|record| queue.has_last_attempt_failed() || record.refused_at.is_some())
            {
                for lacking in record
                    .current_alerts(context)
                    .filter(|alert| !record.has_accepted(alert) || record.is_news(alert, context))
                {
                    alerts
                        .get_mut(&lacking.id)
                        .into_iter()
                        .for_each(|alert| alert.undelivered.push(queue.spec.name.clone()));
                }
            }
        }
    }

    pub(in crate::alert_machine) fn end_alerts(&mut self, ended: &OpenAlerts, now: Millis, writes: &mut Writes) {
        self.queues.iter_mut().for_each(|queue| queue.end_alerts(ended, now, writes));
    }

    pub(in crate::alert_machine) fn reconcile(&mut self, context: &Context<'_>, writes: &mut Writes) {
        self.queues.iter_mut().for_each(|queue| queue.reconcile(context, writes));
        for queue in self.queues.extract_if(.., |queue| queue.is_removed && queue.is_empty()) {
            writes.push(Write::Deliveries { receiver: queue.spec.name, deliveries: None });
        }
    }

    /// Moves each receiver's attempt on, and begins the next one. `is_saved` takes an attempt's write count and start time.
    pub(in crate::alert_machine) fn deliver(
        &mut self,
        is_saved: impl Fn(u64, Millis) -> bool,
        context: &Context<'_>,
        last_id: &mut u64,
        writes: &mut Writes,
    ) -> Vec<Outgoing> {
        let mut outgoing = Vec::new();
        for queue in self.queues.iter_mut().filter(|queue| !queue.is_empty()) {
            let id = *last_id + 1;
            queue.begin_attempt(context, writes);
            let next = queue.send_if_saved(id, &is_saved, context, writes);
            if let Some((notification, due_at)) = next.or_else(|| Some((queue.send_renewal(id, context)?, context.now)))
            {
                *last_id = id;
                outgoing.push(Outgoing { id, receiver: queue.spec.name.clone(), notification, due_at });
            }
        }
        outgoing
    }

    pub fn is_waiting_for(&self, id: u64) -> bool {
        self.queues.iter().any(|queue| queue.is_waiting_for(id))
    }

    /// Returns the ended alerts whose `notified` has changed.
    pub(in crate::alert_machine) fn finish_attempt(
        &mut self,
        id: u64,
        outcome: SendOutcome,
        context: &Context<'_>,
        writes: &mut Writes,
    ) -> Vec<Alert> {
        let Some(queue) = self.queues.iter_mut().find(|queue| queue.is_waiting_for(id)) else { return Vec::new() };
        let receiver = queue.spec.name.clone();
        let mut amended = BTreeMap::new();
        for mut alert in queue.finish_attempt(outcome, context, writes) {
            alert.undelivered.retain(|name| *name != receiver);
            // A test is not a past alert.
            if let Some(notified) = alert.notified.as_mut().filter(|notified| !notified.contains(&receiver)) {
                notified.push(receiver.clone());
                amended.insert(alert.id.clone(), alert);
            }
        }
        for queue in self.queues.iter_mut().filter(|_| !amended.is_empty()) {
            queue.replace_copies(&amended, writes);
        }
        amended.into_values().collect()
    }

    /// Queues the resolution of a test that the receiver has accepted.
    pub(in crate::alert_machine) fn add_test_resolution(
        &mut self,
        receiver: &Name,
        test: AlertNotification,
        now: Millis,
        writes: &mut Writes,
    ) {
        let told = test.alerts.iter().map(|alert| (alert.id.clone(), Some(0))).collect();
        let record = NotificationRecord { told, ..NotificationRecord::new(receiver, test.id, test.alerts, now) };
        self.queue_mut(receiver).into_iter().for_each(|queue| queue.insert(record.clone(), writes));
    }
}
