//! Decides when to write to the store and read from it, and keeps what is not saved yet.

use tidemark_types::{Millis, Name, SECOND};

use super::stored::{Read, SyncRequest, Write, Writes};

const RETRY_INTERVAL: Millis = SECOND / 2;

/// One sync is at the store at a time, so writes take effect in order.
#[derive(Default)]
pub struct StoreSync {
    pub leader_writes: Writes,
    pub shared_writes: Writes,
    /// This many of `leader_writes` are saved.
    pub saved_count: u64,
    /// Why the last sync failed.
    pub error: Option<String>,
    /// How many syncs have begun, and how many have ended.
    pub started: u64,
    pub ended: u64,
    pub next_read_at: Millis,
    retry_at: Millis,
    in_flight: Option<InFlight>,
}

pub struct InFlight {
    id: u64,
    started_at: Millis,
    write_count: u64,
    request: SyncRequest,
    /// The epoch of the alerts lease, if this replica held it when the sync began.
    pub epoch: Option<i64>,
}

impl StoreSync {
    /// Begins a sync if one is due. With `read_every`, one is also due just to read.
    pub fn begin(
        &mut self,
        id: u64,
        epoch: Option<i64>,
        read: impl FnOnce() -> Read,
        read_every: Option<Millis>,
        now: Millis,
    ) -> Option<SyncRequest> {
        let has_writes = !self.leader_writes.is_empty() || !self.shared_writes.is_empty();
        let is_read_due = read_every.is_some() && now >= self.next_read_at;
        if self.in_flight.is_some() || now < self.retry_at || !(has_writes || is_read_due) {
            return None;
        }
        self.next_read_at = now + read_every.unwrap_or(0);
        self.started += 1;
        let request = SyncRequest {
            shared_writes: self.shared_writes.take(),
            leader_writes: self.leader_writes.take(),
            epoch: epoch.unwrap_or(0),
            version: if has_writes { id.to_string().into() } else { Name::default() },
            read: read(),
        };
        let write_count = self.leader_writes.count;
        self.in_flight = Some(InFlight { id, started_at: now, write_count, request: request.clone(), epoch });
        Some(request)
    }

    /// Records how the sync with this id ended. `None` if it is not the one that is at the store.
    pub fn end(&mut self, id: u64, error: Option<&str>, now: Millis) -> Option<InFlight> {
        let mut sync = self.in_flight.take_if(|sync| sync.id == id)?;
        self.ended += 1;
        self.error = error.map(str::to_owned);
        if error.is_some() {
            self.retry_at = now + RETRY_INTERVAL;
            self.leader_writes.restore(std::mem::take(&mut sync.request.leader_writes));
            self.shared_writes.restore(std::mem::take(&mut sync.request.shared_writes));
        } else {
            self.saved_count = sync.write_count;
        }
        Some(sync)
    }

    /// For a replica that is no longer the leader. The writes of the sync at the store are not tried again either.
    pub fn discard_leader_writes(&mut self) {
        self.leader_writes.take();
        self.in_flight.iter_mut().for_each(|sync| sync.request.leader_writes.clear());
    }

    /// Why the store cannot be used: the last error, or that a sync has taken longer than `timeout`.
    pub fn problem(&self, timeout: Millis, now: Millis) -> Option<&str> {
        let is_slow = self.in_flight.as_ref().is_some_and(|sync| now - sync.started_at > timeout);
        self.error.as_deref().or(is_slow.then_some("the database is too slow"))
    }

    /// Whether waiting longer would save nothing more.
    pub fn is_settled(&self) -> bool {
        let is_saved = self.leader_writes.is_empty() && self.shared_writes.is_empty();
        self.in_flight.is_none() && (is_saved || self.error.is_some())
    }

    pub fn unsaved_shared_writes(&self) -> impl Iterator<Item = &Write> {
        self.shared_writes.iter()
    }
}
