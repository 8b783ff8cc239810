//! Copies a SQLite database into another file, or into a database server.

use std::path::Path;

use tidemark_store::{Location, OpenError, Store, StoreOptions};
use tidemark_types::HOUR;

#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Store(#[from] tidemark_store::Error),
}

/// It is safe while a server writes to the database.
pub async fn back_up(from: &Path, to: &Path) -> Result<(), CopyError> {
    Ok(Store::open_to_read(&Location::File(from.into())).await?.back_up(to).await?)
}

/// Returns how many rows were copied. It locks the file as a server does, because the copy would miss later writes.
pub async fn copy_to_server(from: &Path, to: &Location, on_progress: impl FnMut(u64, u64)) -> Result<u64, CopyError> {
    let from = Location::File(from.into());
    let options = StoreOptions { lease_duration: HOUR, ..StoreOptions::default() };
    // Opening to read fails for a missing file, which `Store::open` would create.
    Store::open_to_read(&from).await?.close().await;
    let source = Store::open(&from, options).await?;
    let target = Store::open(to, options).await?;
    let copied = source.copy_into(&target, on_progress).await;
    source.close().await;
    target.close().await;
    Ok(copied?)
}
