//! Keeps a receiver's records in line with the alerts: adds what is new, and folds what is out of date.

use std::collections::BTreeSet;

use tidemark_types::{Alert, DAY, MINUTE, Millis, Name};

use super::state::Queue;
use crate::alert_machine::notifications::{Context, NotificationRecord, OpenAlerts, has_same_subject, is_over};
use crate::alert_machine::outbox::digest;
use crate::alert_machine::stored::Writes;

/// The limit on a receiver's records of alerts that have ended. The others are limited by the number of open alerts.
const MAX_ENDED_RECORDS: usize = 1_000;
/// A notification about an ended alert that is refused for this long is dropped.
const MAX_REFUSED_AGE: Millis = DAY;
/// Alertmanager can miss one resolution, so it is repeated for this long, as Prometheus does.
const REPEAT_RESOLUTION_FOR: Millis = 15 * MINUTE;

impl Queue {
    /// `ended` has the alerts that have just ended after firing. They go into the same writes as the alerts' own end.
    pub(in crate::alert_machine) fn end_alerts(&mut self, ended: &OpenAlerts, now: Millis, writes: &mut Writes) {
        let recorded = self.replace_copies(ended, writes);
        for alert in ended.values().filter(|alert| alert.irreversible && !recorded.contains(&alert.id)) {
            if alert.receivers.contains(&self.spec.name) {
                self.keep_irreversible(alert.clone(), now, writes);
            }
        }
    }

    /// Replaces the records' copies of these alerts. Returns the ids of those that have a record.
    pub(in crate::alert_machine) fn replace_copies(
        &mut self,
        alerts: &OpenAlerts,
        writes: &mut Writes,
    ) -> BTreeSet<Name> {
        let mut recorded = BTreeSet::new();
        let mut changed = BTreeSet::new();
        for record in self.records.values_mut() {
            for copy in &mut record.alerts {
                let Some(alert) = alerts.get(&copy.id) else { continue };
                *copy = alert.clone();
                recorded.insert(alert.id.clone());
                changed.insert(record.id.clone());
            }
        }
        changed.iter().for_each(|id| self.save(id, writes));
        recorded
    }

    pub(in crate::alert_machine) fn reconcile(&mut self, context: &Context<'_>, writes: &mut Writes) {
        self.take_out_untold(context, writes);
        self.drop_old_records(context.now, writes);
        self.drop_superseded_resolutions(writes);
        let recorded: BTreeSet<_> =
            self.records.values().flat_map(|record| &record.alerts).map(|alert| &alert.id).collect();
        let own = context.open.values().filter(|alert| alert.receivers.contains(&self.spec.name));
        for record in digest::new_records(&self.spec, own.filter(|alert| !recorded.contains(&alert.id)), context) {
            self.insert(record, writes);
        }
    }

    /// Takes the alerts that the receiver has not heard of, and must not hear of now, out of their records.
    /// One that is still open gets a new record when it may be told again.
    fn take_out_untold(&mut self, context: &Context<'_>, writes: &mut Writes) {
        let is_in_the_way = |record: &NotificationRecord, alert: &Alert| {
            let is_waiting_loss = is_over(alert) && alert.irreversible && record.alerts.len() == 1;
            let is_unwanted = context.is_held(alert) || !alert.receivers.contains(&record.receiver);
            !record.told.contains_key(&alert.id)
                && !is_waiting_loss
                && (is_unwanted || (is_over(alert) && !alert.irreversible))
        };
        let mut taken = Vec::new();
        for record in self.records.values().filter(|record| record.sending.is_none() && !record.is_missed) {
            let alerts: Vec<_> =
                record.current_alerts(context).filter(|alert| is_in_the_way(record, alert)).cloned().collect();
            taken.extend((!alerts.is_empty()).then(|| (record.id.clone(), alerts)));
        }
        for (id, alerts) in taken {
            self.remove_alerts(&id, &alerts.iter().map(|alert| alert.id.clone()).collect(), writes);
            for alert in alerts.into_iter().filter(is_over) {
                self.handle_untold_end(alert, context, writes);
            }
        }
    }

    fn remove_alerts(&mut self, record_id: &Name, alert_ids: &BTreeSet<Name>, writes: &mut Writes) {
        let Some(record) = self.records.get_mut(record_id) else { return };
        record.alerts.retain(|alert| !alert_ids.contains(&alert.id));
        if record.alerts.is_empty() { self.remove(record_id, writes) } else { self.save(record_id, writes) }
    }

    /// The alert ended before the receiver heard of it.
    pub(super) fn handle_untold_end(&mut self, alert: Alert, context: &Context<'_>, writes: &mut Writes) {
        if !alert.receivers.contains(&self.spec.name) {
            return;
        }
        if alert.irreversible {
            return self.keep_irreversible(alert, context.now, writes);
        }
        self.counts.dropped += 1;
        // A `receiver-failing` alert that is missed adds nothing to the alert about this receiver.
        if self.has_last_attempt_failed() && alert.receiver.is_none() && !self.is_removed {
            let record = NotificationRecord::new(&self.spec.name, alert.id.clone(), vec![alert], context.now);
            self.insert(NotificationRecord { is_missed: true, ..record }, writes);
        }
    }

    /// An ended alert that must still be told. It replaces an earlier untold one about the same group, so that a long
    /// silence or outage does not end in a flood.
    fn keep_irreversible(&mut self, alert: Alert, now: Millis, writes: &mut Writes) {
        let is_replaced = |record: &&NotificationRecord| {
            record.told.is_empty()
                && record.sending.is_none()
                && matches!(&record.alerts[..], [old] if is_over(old) && old.irreversible && has_same_subject(old, &alert))
        };
        if let Some(id) = self.records.values().find(is_replaced).map(|record| record.id.clone()) {
            self.counts.dropped += 1;
            self.remove(&id, writes);
        }
        self.insert(NotificationRecord::new(&self.spec.name, alert.id.clone(), vec![alert], now), writes);
    }

    /// Alertmanager knows an alert by its labels. The delayed resolution of a brief loss would resolve a later alert with
    /// the same labels, so the resolution of that later alert ends both.
    fn drop_superseded_resolutions(&mut self, writes: &mut Writes) {
        if !self.spec.groups_alerts {
            return;
        }
        let unresolved = || self.records.values().filter(|record| record.resolved_at.is_none());
        let is_superseded = |old: &Alert| {
            unresolved().any(|record| {
                let is_later = |alert: &Alert| alert.fired_at > old.fired_at && has_same_subject(alert, old);
                record.alerts.iter().any(|alert| is_later(alert) && record.has_accepted(alert))
            })
        };
        let superseded = unresolved().filter(|record| {
            let [old] = &record.alerts[..] else { return false };
            let lacks_only_resolution = is_over(old) && record.told.get(&old.id) == Some(&Some(old.escalations));
            old.irreversible && lacks_only_resolution && record.sending.is_none() && is_superseded(old)
        });
        Vec::from_iter(superseded.map(|record| record.id.clone())).iter().for_each(|id| self.remove(id, writes));
    }

    fn drop_old_records(&mut self, now: Millis, writes: &mut Writes) {
        let mut ended: Vec<_> =
            self.records.values().filter(|record| record.sending.is_none() && record.is_over()).collect();
        // The records that the receiver no longer needs go first.
        let is_needed = |record: &NotificationRecord| !record.is_missed && record.resolved_at.is_none();
        ended.sort_by_key(|record| (is_needed(record), record.notified_at));
        let excess = ended.len().saturating_sub(MAX_ENDED_RECORDS);
        let is_expired = |record: &NotificationRecord| {
            record.resolved_at.is_some_and(|at| now - at >= REPEAT_RESOLUTION_FOR)
                || record.refused_at.is_some_and(|at| now - at >= MAX_REFUSED_AGE)
        };
        let old = ended.into_iter().enumerate().filter(|(position, record)| *position < excess || is_expired(record));
        for (id, was_needed) in Vec::from_iter(old.map(|(_, record)| (record.id.clone(), is_needed(record)))) {
            self.counts.dropped += u64::from(was_needed);
            self.remove(&id, writes);
        }
    }
}
