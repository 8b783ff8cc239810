//! Previews wait in the store, so that any replica can apply them, and only once.

use tidemark_store::{Batch, Shelf, Store};
use tidemark_types::{ApiError, MINUTE, Millis, Name, Preview};

use crate::audit::unreadable;
use crate::now;

const LASTS: Millis = 15 * MINUTE;

pub async fn keep(store: &Store, whose: Name, preview: &Preview) -> Result<(), ApiError> {
    let mut batch = Batch::default();
    batch.put(Shelf::Previews, &preview.id, ("", now()), &(whose, now(), preview));
    store.forget(Shelf::Previews, now() - LASTS).await.map_err(unreadable)?;
    store.write(&batch).await.map_err(unreadable)
}

/// `None` for one that is used, too old or someone else's.
pub async fn take(store: &Store, whose: &Name, id: &str) -> Result<Option<Preview>, ApiError> {
    let found = store.find::<(Name, Millis, Preview)>(Shelf::Previews, id).await.map_err(unreadable)?;
    let Some((.., preview)) = found.filter(|(owner, at, _)| owner == whose && now() - at <= LASTS) else {
        return Ok(None);
    };
    Ok(store.remove(Shelf::Previews, id).await.map_err(unreadable)?.then_some(preview))
}
