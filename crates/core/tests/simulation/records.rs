//! The records of the alerts in the fake database. The tests of the rules use them too.

use std::collections::BTreeMap;

use tidemark_core::alert_machine::{
    NotificationRecord, Read, SharedRecords, StoredState, SyncError, SyncRequest, SyncResponse, Write,
};
use tidemark_core::alerts::ActiveAlert;
use tidemark_types::{Delivery, Millis, Name, Silence};

#[derive(Default)]
pub struct Records {
    version: Option<Name>,
    pub alerts: BTreeMap<Name, ActiveAlert>,
    pub notifications: BTreeMap<(Name, Name), NotificationRecord>,
    deliveries: BTreeMap<Name, Vec<Delivery>>,
    evaluated_until: BTreeMap<Name, Millis>,
    pub silences: BTreeMap<Name, Silence>,
}

impl Records {
    /// `epoch` is that of the alerts lease.
    pub fn run_sync(&mut self, request: SyncRequest, epoch: i64) -> Result<SyncResponse, SyncError> {
        request.shared_writes.into_iter().for_each(|write| self.write(write));
        if !request.leader_writes.is_empty() {
            if request.epoch != epoch {
                return Err(SyncError::Fenced);
            }
            request.leader_writes.into_iter().for_each(|write| self.write(write));
            self.version = Some(request.version);
        }
        let state = match request.read {
            Read::Nothing => return Ok(SyncResponse::default()),
            Read::StateUnlessVersion(known) if known.is_none() || known != self.version => Some(self.read_state()),
            _ => None,
        };
        let shared = SharedRecords { silences: self.silences.values().cloned().collect(), ..SharedRecords::default() };
        Ok(SyncResponse { shared: Some(shared), state })
    }

    fn write(&mut self, write: Write) {
        fn set<K: Ord, V>(table: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
            match value {
                Some(value) => table.insert(key, value),
                None => table.remove(&key),
            };
        }
        match write {
            Write::OpenAlert { id, alert } => set(&mut self.alerts, id, alert.map(|alert| *alert)),
            Write::Notification { receiver, id, record } => set(&mut self.notifications, (receiver, id), record),
            Write::Deliveries { receiver, deliveries } => set(&mut self.deliveries, receiver, deliveries),
            Write::EvaluatedUntil { cluster, at } => set(&mut self.evaluated_until, cluster, Some(at)),
            Write::Silence { id, silence } => set(&mut self.silences, id, silence),
            Write::PastAlert(_) | Write::RemoveReleasedQueueEntry { .. } | Write::ExpectedChange(_) => {}
        }
    }

    fn read_state(&self) -> StoredState {
        StoredState {
            version: self.version.clone(),
            alerts: self.alerts.values().cloned().collect(),
            notifications: self.notifications.values().cloned().collect(),
            released_queue: Vec::new(),
            deliveries: self.deliveries.clone().into_iter().collect(),
            evaluated_until: self.evaluated_until.clone().into_iter().collect(),
        }
    }
}
