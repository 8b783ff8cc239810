//! What the alert machine writes to the store, and reads from it.

use std::collections::BTreeMap;

use tidemark_types::{Alert, Delivery, Millis, Name, Silence};

use crate::alert_machine::notifications::{NotificationRecord, ReleasedQueueEntry};
use crate::alerts::ActiveAlert;

/// A change through Tidemark: its cluster, its group, the time until which polls may show it, and the commits that it
/// writes. It is stored as a JSON array, which in the first release has no commits.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ExpectedChange(pub Name, pub Name, pub Millis, #[serde(default)] pub Vec<crate::alerts::PlannedCommit>);

/// A write replaces the record with the same key. `None` removes the record.
#[derive(Clone, Debug)]
pub enum Write {
    OpenAlert {
        id: Name,
        alert: Option<Box<ActiveAlert>>,
    },
    PastAlert(Box<Alert>),
    Notification {
        receiver: Name,
        id: Name,
        record: Option<NotificationRecord>,
    },
    Deliveries {
        receiver: Name,
        deliveries: Option<Vec<Delivery>>,
    },
    /// The last poll of a cluster that changed an alert.
    EvaluatedUntil {
        cluster: Name,
        at: Millis,
    },
    RemoveReleasedQueueEntry {
        seq: i64,
    },
    Silence {
        id: Name,
        silence: Option<Silence>,
    },
    ExpectedChange(ExpectedChange),
}

type Key = (u8, Name, Option<Name>);

impl Write {
    fn key(&self) -> Key {
        match self {
            Write::OpenAlert { id, .. } => (0, id.clone(), None),
            Write::PastAlert(alert) => (1, alert.id.clone(), None),
            Write::Notification { receiver, id, .. } => (2, id.clone(), Some(receiver.clone())),
            Write::Deliveries { receiver, .. } => (3, receiver.clone(), None),
            Write::EvaluatedUntil { cluster, .. } => (4, cluster.clone(), None),
            Write::RemoveReleasedQueueEntry { seq } => (5, seq.to_string().into(), None),
            Write::Silence { id, .. } => (6, id.clone(), None),
            Write::ExpectedChange(ExpectedChange(cluster, group, ..)) => (7, cluster.clone(), Some(group.clone())),
        }
    }
}

/// Writes that are not saved yet, with only the last one for each record.
#[derive(Default)]
pub(super) struct Writes {
    by_key: BTreeMap<Key, Write>,
    /// How many writes were ever added.
    pub count: u64,
}

impl Writes {
    pub fn push(&mut self, write: Write) {
        self.count += 1;
        self.by_key.insert(write.key(), write);
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Write> {
        self.by_key.values()
    }

    pub fn take(&mut self) -> Vec<Write> {
        std::mem::take(&mut self.by_key).into_values().collect()
    }

    /// Adds back writes that failed, unless a later write has replaced them.
    pub fn restore(&mut self, earlier: Vec<Write>) {
        for write in earlier {
            self.by_key.entry(write.key()).or_insert(write);
        }
    }
}

/// The driver writes `shared_writes`, then `leader_writes`, and then reads. It stops at the first error.
#[derive(Clone, Debug)]
pub struct SyncRequest {
    /// Any replica may write these.
    pub shared_writes: Vec<Write>,
    /// These are one transaction, which must fail unless the alerts lease still has `epoch`. It also stores `version`.
    pub leader_writes: Vec<Write>,
    pub epoch: i64,
    pub version: Name,
    pub read: Read,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Read {
    Nothing,
    SharedRecords,
    /// The shared records, and the leader's state unless it is stored with this version.
    StateUnlessVersion(Option<Name>),
}

#[derive(Clone, Debug, Default)]
pub struct SyncResponse {
    pub shared: Option<SharedRecords>,
    pub state: Option<StoredState>,
}

#[derive(Clone, Debug)]
pub enum SyncError {
    /// Another replica has taken the alerts lease.
    Fenced,
    /// The writes may still have taken effect.
    Failed(String),
}

#[derive(Clone, Debug, Default)]
pub struct SharedRecords {
    pub silences: Vec<Silence>,
    pub expected_changes: Vec<ExpectedChange>,
}

#[derive(Clone, Debug, Default)]
pub struct StoredState {
    pub version: Option<Name>,
    pub alerts: Vec<ActiveAlert>,
    pub notifications: Vec<NotificationRecord>,
    pub released_queue: Vec<ReleasedQueueEntry>,
    pub deliveries: Vec<(Name, Vec<Delivery>)>,
    pub evaluated_until: Vec<(Name, Millis)>,
}
