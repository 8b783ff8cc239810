//! Decides which notifications each receiver gets, and records what each receiver has been sent.
//!
//! Invariant: for each record, a receiver gets one firing notification. It gets one resolution after all alerts of
//! the record have ended. No receiver gets a resolution without the firing notification.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertPhase, Millis, Name, Silence};

use super::{AlertNotification, are_store_alerts, is_silenced, stable_id};

/// When at least this many alerts of one team fire together, they are sent as one digest.
const MIN_DIGEST_ALERTS: usize = 5;

/// The record that a receiver was notified of one alert or of one digest. The engine stores it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotificationRecord {
    pub receiver: Name,
    /// The id of the alert, unless this is a digest.
    pub id: Name,
    pub alerts: Vec<Alert>,
    /// When the firing notification or the last reminder was created.
    #[serde(rename = "told_at")]
    notified_at: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordChange {
    pub record: NotificationRecord,
    pub is_resolved: bool,
    pub notification: Option<AlertNotification>,
}

/// The inputs of one dispatch.
pub struct DispatchInputs<'a> {
    /// The pending and firing alerts of every cluster.
    pub alerts: Vec<&'a Alert>,
    pub ended: &'a [Alert],
    pub silences: &'a [Silence],
    /// Receivers that do their own grouping and reminders. They get each alert separately, and only once.
    pub self_grouping: &'a [Name],
    pub remind_every: Option<Millis>,
    /// How long a notification may wait for pending alerts that would make it a digest.
    pub digest_wait: Millis,
    pub now: Millis,
}

#[derive(Default)]
pub struct Dispatcher {
    records: Vec<NotificationRecord>,
}

impl Dispatcher {
    pub fn new(records: Vec<NotificationRecord>) -> Self {
        Self { records }
    }

    pub fn dispatch(&mut self, inputs: &DispatchInputs<'_>) -> Vec<RecordChange> {
        let mut changes = Vec::new();
        for record in self.new_records(inputs) {
            changes.push(RecordChange {
                record: record.clone(),
                is_resolved: false,
                notification: Some(record.notification(false)),
            });
            self.records.push(record);
        }
        let current = inputs.alerts.iter().copied().chain(inputs.ended);
        let current: HashMap<_, _> = current.map(|alert| (&*alert.id, alert)).collect();
        self.records.retain_mut(|record| {
            let change = record.follow_up(&current, inputs);
            let is_resolved = change.as_ref().is_some_and(|change| change.is_resolved);
            changes.extend(change);
            !is_resolved
        });

        changes
    }

    /// The resolutions that `successor` will never send, because it has no record of these notifications about the
    /// store.
    pub fn resolutions_unknown_to(&self, successor: &Dispatcher, now: Millis) -> Vec<(Name, AlertNotification)> {
        let is_known = |record: &&NotificationRecord| {
            successor.records.iter().any(|other| (&other.id, &other.receiver) == (&record.id, &record.receiver))
        };
        let unknown = self.records.iter().filter(|record| are_store_alerts(&record.alerts) && !is_known(record));
        unknown.map(|record| (record.receiver.clone(), record.notification(false).into_resolved(now))).collect()
    }

    pub fn has_unresolved_notification(&self, receiver: &str) -> bool {
        self.records.iter().any(|record| *record.receiver == *receiver)
    }

    /// Selects from `alerts` those that the receiver has been notified of.
    pub fn open_alerts<'a>(&self, receiver: &str, alerts: impl Iterator<Item = &'a Alert>) -> Vec<Alert> {
        let notified = self.notified();
        alerts.filter(|alert| notified.contains(&(receiver, &*alert.id))).cloned().collect()
    }

    /// Every pair of receiver and alert id that has a record.
    fn notified(&self) -> HashSet<(&str, &str)> {
        self.records
            .iter()
            .flat_map(|record| record.alerts.iter().map(|alert| (&*record.receiver, &*alert.id)))
            .collect()
    }

    fn new_records(&self, inputs: &DispatchInputs<'_>) -> Vec<NotificationRecord> {
        let notified = self.notified();
        let mut not_notified = BTreeMap::<_, Vec<&Alert>>::new();
        // An alert that ended while its notification waited for a digest is still sent.
        let briefly_fired = inputs.ended.iter().filter(|alert| alert.fired_at >= Some(inputs.now - inputs.digest_wait));
        for alert in inputs.alerts.iter().copied().chain(briefly_fired).filter(|alert| !inputs.is_silenced(alert)) {
            for receiver in alert.receivers.iter().filter(|receiver| !notified.contains(&(&***receiver, &*alert.id))) {
                let is_sent_separately = alert.group.is_none() || inputs.self_grouping.contains(receiver);
                not_notified
                    .entry((receiver, &alert.team, is_sent_separately.then_some(&alert.id)))
                    .or_default()
                    .push(alert);
            }
        }
        not_notified.into_iter().flat_map(|((receiver, ..), alerts)| records_for(receiver, alerts, inputs)).collect()
    }
}

/// Makes the records for the alerts of one team that the receiver has not been notified of.
fn records_for(receiver: &Name, alerts: Vec<&Alert>, inputs: &DispatchInputs<'_>) -> Vec<NotificationRecord> {
    let could_be_digest = alerts.len() >= MIN_DIGEST_ALERTS;
    let (fired, pending): (Vec<_>, Vec<_>) = alerts.into_iter().partition(|alert| alert.fired_at.is_some());
    let may_wait =
        |alert: &&Alert| alert.resolved_at.is_none() && alert.fired_at > Some(inputs.now - inputs.digest_wait);
    let may_fire_soon = |alert: &&Alert| {
        fired.iter().any(|first| (alert.pending_since - first.pending_since).abs() <= inputs.digest_wait)
    };
    if could_be_digest && fired.iter().all(may_wait) && pending.iter().any(may_fire_soon) {
        return Vec::new();
    }
    let record = |id, alerts: &[&Alert]| NotificationRecord {
        receiver: receiver.clone(),
        id,
        alerts: alerts.iter().map(|alert| (*alert).clone()).collect(),
        notified_at: inputs.now,
    };
    match fired.len() {
        MIN_DIGEST_ALERTS.. => vec![record(stable_id(fired.iter().map(|alert| &*alert.id)), &fired)],
        _ => fired.iter().map(|alert| record(alert.id.clone(), &[alert])).collect(),
    }
}

impl DispatchInputs<'_> {
    fn is_silenced(&self, alert: &Alert) -> bool {
        is_silenced(self.silences, alert, self.now)
    }
}

impl NotificationRecord {
    fn follow_up(&mut self, current: &HashMap<&str, &Alert>, inputs: &DispatchInputs<'_>) -> Option<RecordChange> {
        let some_ended = self.update_alerts(current, |alert| alert.state == AlertPhase::Resolved);
        let is_resolved = self.alerts.iter().all(|alert| alert.state == AlertPhase::Resolved);
        let is_reminder = !is_resolved && self.is_reminder_due(inputs);
        if is_reminder {
            self.update_alerts(current, |_| true);
            self.notified_at = inputs.now;
        }
        let notification = (is_resolved || is_reminder)
            .then(|| AlertNotification { resolved: is_resolved, ..self.notification(is_reminder) });
        (some_ended || notification.is_some()).then(|| RecordChange { record: self.clone(), is_resolved, notification })
    }

    /// Replaces each alert with its current state, if `should_update` accepts that state. Returns whether any was
    /// replaced.
    fn update_alerts(&mut self, current: &HashMap<&str, &Alert>, should_update: impl Fn(&Alert) -> bool) -> bool {
        let mut updated = false;
        for alert in &mut self.alerts {
            if let Some(newer) = current.get(&*alert.id).filter(|newer| should_update(newer)) {
                *alert = (*newer).clone();
                updated = true;
            }
        }
        updated
    }

    fn is_reminder_due(&self, inputs: &DispatchInputs<'_>) -> bool {
        inputs.remind_every.is_some_and(|every| inputs.now - self.notified_at >= every)
            && !inputs.self_grouping.contains(&self.receiver)
            && self.alerts.iter().any(|alert| alert.state == AlertPhase::Firing && !inputs.is_silenced(alert))
    }

    fn notification(&self, reminder: bool) -> AlertNotification {
        let alerts = self.alerts.iter().filter(|alert| !reminder || alert.state == AlertPhase::Firing);
        AlertNotification { id: self.id.clone(), resolved: false, reminder, alerts: alerts.cloned().collect() }
    }
}
