//! Helpers for the unit tests.

use tempfile::TempDir;
use tidemark_store::{Location, Store, StoreOptions};

/// A real SQLite database, which is deleted when this is dropped.
pub struct TemporaryStore {
    pub store: Store,
    _folder: TempDir,
}

impl TemporaryStore {
    pub async fn open() -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&Location::File(folder.path().join("test.db")), StoreOptions::default()).await.unwrap();
        Self { store, _folder: folder }
    }
}
