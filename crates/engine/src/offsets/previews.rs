//! Keeps previews in the store, so that any replica can apply one, and only once.

use tidemark_store::{Batch, RecordKind, Store};
use tidemark_types::{ApiError, AuditEntry, MINUTE, Millis, Name, Preview};

use crate::clock::now;
use crate::errors::store_failed;

const TTL: Millis = 15 * MINUTE;

/// Who made the preview, when, and the preview. It is stored as a JSON array.
type StoredPreview = (Name, Millis, Preview);

pub async fn save(store: &Store, owner: Name, preview: &Preview) -> Result<(), ApiError> {
    let mut batch = Batch::default();
    batch.put(RecordKind::Previews, &preview.id, ("", now()), &(owner, now(), preview));
    store.delete_records_before(RecordKind::Previews, now() - TTL).await.map_err(store_failed)?;
    store.write(&batch).await.map_err(store_failed)
}

/// `None` if the preview was already used, has expired, or belongs to another user.
pub async fn find(store: &Store, user: &Name, id: &str) -> Result<Option<Preview>, ApiError> {
    let stored = store.find_record::<StoredPreview>(RecordKind::Previews, id).await.map_err(store_failed)?;
    Ok(stored.filter(|(owner, made_at, _)| owner == user && now() - made_at <= TTL).map(|(.., preview)| preview))
}

/// Of several requests that apply one preview, on any replicas, only one gets true.
pub async fn take(store: &Store, id: &str) -> Result<bool, ApiError> {
    store.remove_record(RecordKind::Previews, id).await.map_err(store_failed)
}

/// The id of the audit entry for the plan at `index`. A repeated request finds the entries by it.
pub fn entry_id(preview_id: &str, index: usize) -> Name {
    format!("{preview_id}-{index}").into()
}

/// The audit entries that `user` made by applying the preview. Empty if the preview was not applied.
pub async fn applied_entries(store: &Store, user: &Name, id: &str) -> Result<Vec<AuditEntry>, ApiError> {
    let mut entries = Vec::new();
    loop {
        let entry = store.find_record::<AuditEntry>(RecordKind::Audit, &entry_id(id, entries.len())).await;
        match entry.map_err(store_failed)?.filter(|entry| entry.who == *user) {
            Some(entry) => entries.push(entry),
            None => return Ok(entries),
        }
    }
}
