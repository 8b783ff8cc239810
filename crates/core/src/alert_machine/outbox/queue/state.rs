//! The state of one receiver's queue.

use std::collections::BTreeMap;

use tidemark_types::{Delivery, DeliveryCounts, Millis, Name};

use crate::alert_machine::notifications::{Due, NotificationRecord};
use crate::alert_machine::settings::ReceiverSpec;
use crate::alert_machine::stored::{Write, Writes};

const MAX_DELIVERIES: usize = 20;

#[derive(Default)]
pub struct Queue {
    pub spec: ReceiverSpec,
    /// The settings no longer have the receiver. It gets one attempt for each resolution.
    pub is_removed: bool,
    pub(in crate::alert_machine::outbox) records: BTreeMap<Name, NotificationRecord>,
    /// Newest first.
    pub deliveries: Vec<Delivery>,
    pub counts: DeliveryCounts,
    pub(super) attempt: Option<Attempt>,
    pub(super) timers: Timers,
}

/// A receiver has one attempt at a time.
pub(super) enum Attempt {
    /// The record says that it is being sent. The send waits until `write_count` writes are saved.
    Saving {
        record: Name,
        write_count: u64,
        since: Millis,
    },
    /// `alerts` has the id and the `escalations` of each alert that was sent.
    Sending {
        id: u64,
        record: Name,
        due: Due,
        alerts: Vec<(Name, u32)>,
    },
    Renewing {
        id: u64,
    },
}

#[derive(Default)]
pub(super) struct Timers {
    pub failures_in_a_row: u32,
    pub retry_at: Millis,
    /// Until this time, refused notifications are passed over.
    pub retry_refused_at: Millis,
    /// Until this time, a request that the last leader sent may still arrive. Nothing may overtake it.
    pub takeover_until: Millis,
    pub renew_at: Millis,
    /// The records that the current round of renewals has yet to send.
    pub to_renew: Vec<Name>,
}

impl Queue {
    pub fn new(spec: ReceiverSpec) -> Self {
        Self { spec, ..Self::default() }
    }

    /// Replaces the records with stored ones. An attempt that they show may have arrived, or may still be on its way.
    pub fn load(&mut self, records: Vec<NotificationRecord>, deliveries: Vec<Delivery>, is_shared: bool, now: Millis) {
        self.attempt = None;
        self.timers = Timers::default();
        self.deliveries = deliveries;
        self.records = records.into_iter().map(|record| (record.id.clone(), record)).collect();
        for record in self.records.values_mut() {
            let Some(alerts) = record.sending.take() else { continue };
            alerts.into_iter().for_each(|id| _ = record.told.entry(id).or_default());
            if is_shared {
                self.timers.takeover_until = now + self.spec.timeout;
            }
        }
    }

    /// The receiver may have been repaired.
    pub fn end_backoff(&mut self) {
        self.timers.failures_in_a_row = 0;
        self.timers.retry_at = 0;
        self.timers.retry_refused_at = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.attempt.is_none()
    }

    pub fn is_sending(&self) -> bool {
        matches!(self.attempt, Some(Attempt::Sending { .. } | Attempt::Renewing { .. }))
    }

    pub(in crate::alert_machine) fn insert(&mut self, record: NotificationRecord, writes: &mut Writes) {
        let id = record.id.clone();
        self.records.insert(id.clone(), record);
        self.save(&id, writes);
    }

    pub(super) fn remove(&mut self, id: &Name, writes: &mut Writes) {
        self.records.remove(id);
        self.save(id, writes);
    }

    pub(in crate::alert_machine::outbox) fn save(&self, id: &Name, writes: &mut Writes) {
        writes.push(Write::Notification {
            receiver: self.spec.name.clone(),
            id: id.clone(),
            record: self.records.get(id).cloned(),
        });
    }

    pub(in crate::alert_machine) fn log_delivery(&mut self, delivery: Delivery, writes: &mut Writes) {
        self.deliveries.truncate(MAX_DELIVERIES - 1);
        self.deliveries.insert(0, delivery);
        writes.push(Write::Deliveries { receiver: self.spec.name.clone(), deliveries: Some(self.deliveries.clone()) });
    }

    pub fn has_last_attempt_failed(&self) -> bool {
        self.deliveries.first().is_some_and(|delivery| !delivery.delivered)
    }
}
