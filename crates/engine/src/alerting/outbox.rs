//! The queue of notifications for each receiver, and its last deliveries. Each method adds its writes to a batch.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_core::alerts::AlertNotification;
use tidemark_notify::Receiver;
use tidemark_store::{Batch, Error, RecordKind, Store};
use tidemark_types::{Delivery, Millis, Name, ReceiverHealth};

const MAX_DELIVERIES: usize = 20;

/// It is stored as JSON.
#[derive(Serialize, Deserialize)]
pub struct QueuedNotification {
    seq: i64,
    receiver: Name,
    pub queued_at: Millis,
    #[serde(rename = "message")]
    pub notification: AlertNotification,
}

#[derive(Default)]
struct ReceiverQueue {
    /// Oldest first.
    queued: VecDeque<Arc<QueuedNotification>>,
    /// Newest first.
    deliveries: Vec<Delivery>,
}

#[derive(Default)]
pub struct Outbox {
    queues: BTreeMap<Name, ReceiverQueue>,
    next_seq: i64,
}

impl Outbox {
    pub async fn read(store: &Store) -> Result<Self, Error> {
        let mut outbox = Self::default();
        for queued in store.list_records::<QueuedNotification>(RecordKind::Outbox).await? {
            outbox.next_seq = queued.seq + 1;
            outbox.queue_mut(&queued.receiver).queued.push_back(Arc::new(queued));
        }
        for (receiver, deliveries) in store.list_records::<(Name, Vec<Delivery>)>(RecordKind::Deliveries).await? {
            outbox.queue_mut(&receiver).deliveries = deliveries;
        }
        Ok(outbox)
    }

    fn queue_mut(&mut self, receiver: &Name) -> &mut ReceiverQueue {
        self.queues.entry(receiver.clone()).or_default()
    }

    /// A reminder is dropped while a notification with the same id is still queued.
    pub fn push(&mut self, receiver: Name, notification: AlertNotification, now: Millis, writes: &mut Batch) {
        if notification.reminder && self.queued(&receiver).any(|queued| queued.notification.id == notification.id) {
            return;
        }
        let queued = QueuedNotification { seq: self.next_seq, receiver, queued_at: now, notification };
        self.next_seq += 1;
        writes.put(RecordKind::Outbox, &queued.seq.to_string(), ("", queued.seq), &queued);
        self.queue_mut(&queued.receiver).queued.push_back(Arc::new(queued));
    }

    /// Oldest first.
    pub fn queued(&self, receiver: &str) -> impl Iterator<Item = &Arc<QueuedNotification>> {
        self.queues.get(receiver).into_iter().flat_map(|queue| &queue.queued)
    }

    pub fn remove(&mut self, done: &QueuedNotification, writes: &mut Batch) {
        self.queue_mut(&done.receiver).queued.retain(|queued| queued.seq != done.seq);
        writes.remove(RecordKind::Outbox, &done.seq.to_string());
    }

    pub fn record_delivery(&mut self, receiver: &Name, delivery: Delivery, writes: &mut Batch) {
        let at = delivery.at;
        let deliveries = &mut self.queue_mut(receiver).deliveries;
        deliveries.truncate(MAX_DELIVERIES - 1);
        deliveries.insert(0, delivery);
        writes.put(RecordKind::Deliveries, receiver, ("", at), &(receiver, &deliveries));
    }

    /// Drops the queues of all other receivers.
    pub fn retain_receivers(&mut self, receivers: &[Name], writes: &mut Batch) {
        for (name, queue) in self.queues.extract_if(.., |name, _| !receivers.contains(name)) {
            writes.remove(RecordKind::Deliveries, &name);
            for queued in queue.queued {
                let id = &queued.notification.id;
                tracing::warn!(
                    "notification {id} is dropped, because the settings no longer have its receiver `{name}`"
                );
                writes.remove(RecordKind::Outbox, &queued.seq.to_string());
            }
        }
    }

    pub fn health(&self, receiver: &Receiver) -> ReceiverHealth {
        let queue = self.queues.get(&receiver.name);
        ReceiverHealth {
            name: receiver.name.clone(),
            kind: receiver.channel.kind().to_owned(),
            undelivered: queue.map_or(0, |queue| queue.queued.len() as u32),
            deliveries: queue.map(|queue| queue.deliveries.clone()).unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::TemporaryStore;

    fn notification(id: &str, reminder: bool) -> AlertNotification {
        AlertNotification { id: id.into(), resolved: false, reminder, alerts: Vec::new() }
    }

    fn queued_ids(outbox: &Outbox, receiver: &str) -> Vec<String> {
        outbox.queued(receiver).map(|queued| queued.notification.id.to_string()).collect()
    }

    #[test]
    fn a_reminder_is_not_queued_behind_its_own_undelivered_notification() {
        let mut outbox = Outbox::default();
        for (id, reminder) in [("a", false), ("a", true), ("b", true)] {
            outbox.push("hook".into(), notification(id, reminder), 0, &mut Batch::default());
        }
        assert_eq!(queued_ids(&outbox, "hook"), ["a", "b"]);
    }

    #[tokio::test]
    async fn the_stored_outbox_keeps_what_is_undelivered_in_order() {
        let database = TemporaryStore::open().await;
        let mut outbox = Outbox::default();
        let mut writes = Batch::default();
        // More than ten, because the keys "10" and "2" sort differently as text.
        let ids: Vec<_> = (0..12).map(|number| format!("alert-{number}")).collect();
        ids.iter().for_each(|id| outbox.push("hook".into(), notification(id, false), 0, &mut writes));
        outbox.push("removed".into(), notification("lost", false), 0, &mut writes);
        let delivered = outbox.queued("hook").next().unwrap().clone();
        outbox.remove(&delivered, &mut writes);
        outbox.retain_receivers(&["hook".into()], &mut writes);
        database.store.write(&writes).await.unwrap();

        let stored = Outbox::read(&database.store).await.unwrap();
        assert_eq!(queued_ids(&stored, "hook"), ids[1..]);
        assert_eq!(stored.queued("removed").count(), 0);
    }
}
