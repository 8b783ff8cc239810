//! The messages that each receiver has yet to take, in order, and its last deliveries.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_core::alerts::Message;
use tidemark_notify::Receiver;
use tidemark_store::{Batch, Error, Shelf, Store};
use tidemark_types::{Delivery, Millis, Name, ReceiverHealth};

const KEPT_DELIVERIES: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    seq: i64,
    receiver: Name,
    pub queued_at: Millis,
    pub message: Message,
}

#[derive(Default)]
struct Tray {
    waiting: VecDeque<Arc<Envelope>>,
    /// Newest first.
    deliveries: Vec<Delivery>,
}

#[derive(Default)]
pub struct Outbox {
    trays: BTreeMap<Name, Tray>,
    next_seq: i64,
}

impl Outbox {
    pub async fn open(store: &Store) -> Result<Self, Error> {
        let mut outbox = Self::default();
        for envelope in store.all::<Envelope>(Shelf::Outbox).await? {
            outbox.next_seq = envelope.seq + 1;
            outbox.tray(&envelope.receiver).waiting.push_back(Arc::new(envelope));
        }
        for (receiver, deliveries) in store.all::<(Name, Vec<Delivery>)>(Shelf::Deliveries).await? {
            outbox.tray(&receiver).deliveries = deliveries;
        }
        Ok(outbox)
    }

    fn tray(&mut self, receiver: &Name) -> &mut Tray {
        self.trays.entry(receiver.clone()).or_default()
    }

    /// Reminders do not pile up behind a page that has not arrived.
    pub fn push(&mut self, receiver: Name, message: Message, now: Millis, unsaved: &mut Batch) {
        if message.reminder && self.tray(&receiver).waiting.iter().any(|waiting| waiting.message.id == message.id) {
            return;
        }
        let envelope = Envelope { seq: self.next_seq, receiver, queued_at: now, message };
        self.next_seq += 1;
        unsaved.put(Shelf::Outbox, &envelope.seq.to_string(), ("", envelope.seq), &envelope);
        self.tray(&envelope.receiver).waiting.push_back(Arc::new(envelope));
    }

    /// Oldest first.
    pub fn waiting(&self, receiver: &str) -> impl Iterator<Item = &Arc<Envelope>> {
        self.trays.get(receiver).into_iter().flat_map(|tray| &tray.waiting)
    }

    pub fn discharge(&mut self, envelope: &Envelope, unsaved: &mut Batch) {
        self.tray(&envelope.receiver).waiting.retain(|waiting| waiting.seq != envelope.seq);
        unsaved.remove(Shelf::Outbox, &envelope.seq.to_string());
    }

    pub fn note(&mut self, receiver: &Name, delivery: Delivery, unsaved: &mut Batch) {
        let (at, deliveries) = (delivery.at, &mut self.tray(receiver).deliveries);
        deliveries.truncate(KEPT_DELIVERIES - 1);
        deliveries.insert(0, delivery);
        unsaved.put(Shelf::Deliveries, receiver, ("", at), &(receiver, &deliveries));
    }

    /// Forgets the receivers that the settings no longer have.
    pub fn keep_only(&mut self, receivers: &[Name], unsaved: &mut Batch) {
        for (name, tray) in self.trays.extract_if(.., |name, _| !receivers.contains(name)) {
            unsaved.remove(Shelf::Deliveries, &name);
            for envelope in tray.waiting {
                tracing::warn!("message {} is dropped, since its receiver `{name}` is gone", envelope.message.id);
                unsaved.remove(Shelf::Outbox, &envelope.seq.to_string());
            }
        }
    }

    pub fn health(&self, receiver: &Receiver) -> ReceiverHealth {
        let tray = self.trays.get(&receiver.name);
        ReceiverHealth {
            name: receiver.name.clone(),
            kind: receiver.channel.kind().to_owned(),
            undelivered: tray.map_or(0, |tray| tray.waiting.len() as u32),
            deliveries: tray.map(|tray| tray.deliveries.clone()).unwrap_or_default(),
        }
    }
}
