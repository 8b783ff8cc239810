//! Opens the SQLite file: only ours, and only for one collector.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Executor, SqlitePool};
use tidemark_types::Millis;

use crate::error::OpenError;

/// In the file's header, where SQLite keeps the application id.
const APPLICATION_ID: &[u8; 4] = b"TdMk";
const READERS: u32 = 4;
static MIGRATIONS: std::sync::LazyLock<Migrator> = std::sync::LazyLock::new(|| { use sqlx::SqlSafeStr; Migrator::with_migrations([include_str!("../migrations/sqlite/0001_history.sql"), include_str!("../migrations/sqlite/0002_records.sql")].into_iter().zip(1..).map(|(sql, n)| sqlx::migrate::Migration::new(n, "".into(), sqlx::migrate::MigrationType::Simple, sql.into_sql_str(), false)).collect()) });

#[derive(Clone)]
pub struct Store {
    /// One connection, since SQLite has one writer at a time.
    pub(crate) writer: SqlitePool,
    pub(crate) readers: SqlitePool,
    pub(crate) retain: Millis,
    _lock: Option<Arc<File>>,
}

impl Store {
    /// Creates or migrates the file. History older than `retain` is hidden at once, and deleted in time.
    pub async fn open(path: &Path, retain: Millis) -> Result<Self, OpenError> {
        Self::open_to_write(path, retain, || lock_beside(path).map(Some)).await
    }

    /// For records alone, beside the collector that may hold the file.
    pub async fn open_beside(path: &Path) -> Result<Self, OpenError> {
        Self::open_to_write(path, Millis::MAX, || Ok(None)).await
    }

    async fn open_to_write(
        path: &Path,
        retain: Millis,
        lock: impl FnOnce() -> Result<Option<File>, TryLockError>,
    ) -> Result<Self, OpenError> {
        let failed = |cause: &dyn std::fmt::Display| OpenError::Failed { path: path.into(), cause: cause.to_string() };
        if is_foreign(path).map_err(|error| failed(&error))? {
            return Err(OpenError::Foreign(path.into()));
        }
        let lock = match lock() {
            Err(TryLockError::WouldBlock) => return Err(OpenError::InUse(path.into())),
            Err(TryLockError::Error(error)) => return Err(failed(&error)),
            Ok(lock) => lock,
        };
        let options = SqliteConnectOptions::new().filename(path).busy_timeout(Duration::from_secs(10));
        let writer = open_writer(options.clone()).await.map_err(|error| failed(&error))?;
        match MIGRATIONS.run(&writer).await {
            Err(MigrateError::VersionMissing(_)) => return Err(OpenError::Newer(path.into())),
            migrated => migrated.map_err(|error| failed(&error))?,
        }
        let readers = pool(READERS).connect_lazy_with(options.read_only(true));
        Ok(Self { writer, readers, retain, _lock: lock.map(Arc::new) })
    }

    /// Opens the file beside its collector, if it has one. Nothing can be written, and nothing is hidden.
    pub async fn open_to_read(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause: &dyn std::fmt::Display| OpenError::Failed { path: path.into(), cause: cause.to_string() };
        if std::fs::metadata(path)
            .and_then(|file| Ok(file.len() == 0 || is_foreign(path)?))
            .map_err(|error| failed(&error))?
        {
            return Err(OpenError::Foreign(path.into()));
        }
        let options = SqliteConnectOptions::new().filename(path).read_only(true).busy_timeout(Duration::from_secs(10));
        let readers = pool(READERS).connect_with(options).await.map_err(|error| failed(&error))?;
        let newest = sqlx::query_scalar::<_, i64>("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(&readers);
        if !MIGRATIONS.version_exists(newest.await.map_err(|error| failed(&error))?) {
            return Err(OpenError::Newer(path.into()));
        }
        Ok(Self { writer: readers.clone(), readers, retain: Millis::MAX, _lock: None })
    }

    /// For a transaction that reads first: it could not begin to write once another process had.
    pub(crate) async fn begin(&self) -> sqlx::Result<sqlx::SqliteTransaction<'static>> {
        self.writer.begin_with("BEGIN IMMEDIATE").await
    }

    /// Folds the write-ahead log into the file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

fn pool(connections: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(connections)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
}

async fn open_writer(options: SqliteConnectOptions) -> sqlx::Result<SqlitePool> {
    // The first two take effect only in a new file. Small pages waste least beside chunks of a few kilobytes.
    let options = options
        .create_if_missing(true)
        .page_size(512)
        .auto_vacuum(sqlx::sqlite::SqliteAutoVacuum::Incremental)
        .pragma("application_id", i32::from_be_bytes(*APPLICATION_ID).to_string())
        .pragma("journal_size_limit", (4 << 20).to_string())
        .synchronous(sqlx::sqlite::SqliteSynchronous::Full);
    let writer = pool(1).connect_with(options).await?;
    // Only now, so that the application id is in the file itself, where `is_foreign` looks.
    writer.execute("PRAGMA journal_mode = WAL").await?;
    Ok(writer)
}

/// Reads the header without SQLite, which might recover or convert someone else's file by opening it.
fn is_foreign(path: &Path) -> std::io::Result<bool> {
    let mut header = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        file => file?.take(100).read_to_end(&mut header)?,
    };
    let is_ours = header.starts_with(b"SQLite format 3\0") && header.get(68..72) == Some(APPLICATION_ID);
    Ok(!header.is_empty() && !is_ours)
}

/// The system releases the lock however the process ends.
fn lock_beside(path: &Path) -> Result<File, TryLockError> {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    name.push(".lock");
    let file = File::options().create(true).append(true).open(name).map_err(TryLockError::Error)?;
    file.try_lock().map(|()| file)
}
