//! Carries out the alert machine's writes and reads on the store.

use std::time::Duration;

use serde::Serialize;
use tidemark_core::alert_machine::{
    ExpectedChange, Read, SharedRecords, StoredState, SyncError, SyncRequest, SyncResponse, Write,
};
use tidemark_core::leases::ALERTS_LEASE;
use tidemark_store::{Batch, Error, Fence, RecordKind, Store};
use tidemark_types::{Millis, Name};

use crate::clock::now;

/// It is long, because one sync may write thousands of alerts. A transaction that is dropped is rolled back.
pub const SYNC_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn sync(store: &Store, request: SyncRequest) -> Result<SyncResponse, SyncError> {
    let outcome = tokio::time::timeout(SYNC_TIMEOUT, write_and_read(store, request)).await;
    outcome.unwrap_or(Err(Error::Unreachable)).map_err(|error| match error {
        Error::Fenced => SyncError::Fenced,
        error => SyncError::Failed(error.to_string()),
    })
}

async fn write_and_read(store: &Store, request: SyncRequest) -> Result<SyncResponse, Error> {
    if !request.shared_writes.is_empty() {
        store.write(&to_batch(&request.shared_writes)).await?;
    }
    if !request.leader_writes.is_empty() {
        let mut batch = to_batch(&request.leader_writes);
        batch.put(RecordKind::AlertStateVersion, "", ("", now()), &request.version);
        store.write_fenced(Fence { lease_id: ALERTS_LEASE, epoch: request.epoch }, &batch).await?;
    }
    let state = match request.read {
        Read::Nothing => return Ok(SyncResponse::default()),
        Read::SharedRecords => None,
        Read::StateUnlessVersion(known) => read_state(store, known).await?,
    };
    let silences = store.list_records(RecordKind::Silences).await?;
    let expected_changes = store.list_records(RecordKind::ExpectedChanges).await?;
    Ok(SyncResponse { shared: Some(SharedRecords { silences, expected_changes }), state })
}

/// The version is read first. If the leader writes meanwhile, the next read sees another version and reads again.
pub async fn read_state(store: &Store, known_version: Option<Name>) -> Result<Option<StoredState>, Error> {
    let version = match store.find_record(RecordKind::AlertStateVersion, "").await {
        // The leader's next write replaces a damaged version.
        Err(Error::Damaged(_)) => None,
        found => found?,
    };
    if version.is_some() && version == known_version {
        return Ok(None);
    }
    Ok(Some(StoredState {
        version,
        alerts: store.list_records(RecordKind::OpenAlerts).await?,
        notifications: store.list_records(RecordKind::OpenNotifications).await?,
        released_queue: store.list_records(RecordKind::Outbox).await?,
        deliveries: store.list_records(RecordKind::Deliveries).await?,
        evaluated_until: store.list_records(RecordKind::EvaluatedUntil).await?,
    }))
}

fn to_batch(writes: &[Write]) -> Batch {
    let mut batch = Batch::default();
    writes.iter().for_each(|write| add_write(&mut batch, write));
    batch
}

fn add_write(batch: &mut Batch, write: &Write) {
    match write {
        Write::OpenAlert { id, alert } => {
            put_or_remove(
                batch,
                RecordKind::OpenAlerts,
                id,
                alert.as_ref().map(|active| (active.alert.pending_since, active)),
            );
        }
        Write::PastAlert(alert) => {
            let index = (alert.group.as_deref().unwrap_or_default(), alert.resolved_at.unwrap_or(alert.pending_since));
            batch.put(RecordKind::PastAlerts, &alert.id, index, alert);
        }
        Write::Notification { receiver, id, record } => {
            let record = record.as_ref().map(|record| (record.notified_at, record));
            put_or_remove(batch, RecordKind::OpenNotifications, &format!("{id}/{receiver}"), record);
        }
        Write::Deliveries { receiver, deliveries } => {
            let record = deliveries.as_ref().map(|deliveries| (now(), (receiver, deliveries)));
            put_or_remove(batch, RecordKind::Deliveries, receiver, record);
        }
        Write::EvaluatedUntil { cluster, at } => {
            batch.put(RecordKind::EvaluatedUntil, cluster, ("", now()), &(cluster, at))
        }
        Write::RemoveReleasedQueueEntry { seq } => batch.remove(RecordKind::Outbox, &seq.to_string()),
        Write::Silence { id, silence: None } => batch.remove(RecordKind::Silences, id),
        Write::Silence { id, silence: Some(silence) } => {
            batch.put(RecordKind::Silences, id, ("", silence.created_at), silence);
            batch.put(RecordKind::PastSilences, id, ("", silence.expires_at), silence);
        }
        Write::ExpectedChange(change @ ExpectedChange(cluster, group, until, _)) => {
            batch.put(
                RecordKind::ExpectedChanges,
                &format!("{}/{cluster}/{group}", cluster.len()),
                ("", *until),
                change,
            );
        }
    }
}

/// A record comes with the time by which it is ordered.
fn put_or_remove(batch: &mut Batch, kind: RecordKind, name: &str, record: Option<(Millis, impl Serialize)>) {
    match record {
        Some((at, value)) => batch.put(kind, name, ("", at), &value),
        None => batch.remove(kind, name),
    }
}

pub async fn delete_old_records(store: &Store, retain: Millis) -> Result<(), Error> {
    store.delete_records_before(RecordKind::ExpectedChanges, now()).await?;
    store.delete_records_before(RecordKind::PastSilences, now().saturating_sub(retain)).await
}
