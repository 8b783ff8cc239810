//! Keeps previews in the store, so that any replica can apply one, and only once.

use tidemark_store::{Batch, RecordKind, Store};
use tidemark_types::{ApiError, MINUTE, Millis, Name, Preview};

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

/// Removes the preview and returns it. `None` if it was already taken, has expired, or belongs to another user.
pub async fn take(store: &Store, user: &Name, id: &str) -> Result<Option<Preview>, ApiError> {
    let stored = store.find_record::<StoredPreview>(RecordKind::Previews, id).await.map_err(store_failed)?;
    let Some((.., preview)) = stored.filter(|(owner, made_at, _)| owner == user && now() - made_at <= TTL) else {
        return Ok(None);
    };
    Ok(store.remove_record(RecordKind::Previews, id).await.map_err(store_failed)?.then_some(preview))
}
