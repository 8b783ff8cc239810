//! Opens the SQLite file: only ours, and only for one collector.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor};

use super::Pool;
use super::session::Connections;
use crate::error::Refusal;

/// In the file's header, where SQLite keeps the application id.
const APPLICATION_ID: &[u8; 4] = b"TdMk";

fn options(path: &Path) -> SqliteConnectOptions {
    // The system caches the file too, and each connection would keep 2 MB of its own.
    SqliteConnectOptions::new().filename(path).busy_timeout(Duration::from_secs(10)).pragma("cache_size", "-512")
}

fn pool(connections: u32, options: SqliteConnectOptions) -> Pool {
    let pool = SqlitePoolOptions::new().max_connections(connections).test_before_acquire(false);
    Pool::new(Connections::Sqlite(pool.idle_timeout(None).max_lifetime(None).connect_lazy_with(options)))
}

pub fn readers(path: &Path, connections: u32) -> Pool {
    pool(connections, options(path).read_only(true))
}

/// One connection, since SQLite has one writer at a time.
pub fn writer(path: &Path) -> Pool {
    pool(1, options(path).pragma("journal_size_limit", (4 << 20).to_string()).synchronous(SqliteSynchronous::Full))
}

/// Makes the file if need be.
pub async fn prepare(path: &Path) -> sqlx::Result<()> {
    // The first two take effect only in a new file. Small pages waste least beside chunks of a few kilobytes.
    let options = options(path).create_if_missing(true).page_size(512).auto_vacuum(SqliteAutoVacuum::Incremental);
    let mut connection =
        options.pragma("application_id", i32::from_be_bytes(*APPLICATION_ID).to_string()).connect().await?;
    // Only now, so that the application id is in the file itself, where `is_ours` looks.
    connection.execute("PRAGMA journal_mode = WAL").await?;
    connection.close().await
}

/// `None` for a file that is absent or empty. It reads the header without SQLite, which might recover or convert
/// someone else's file by opening it.
pub fn is_ours(path: &Path) -> std::io::Result<Option<bool>> {
    let mut header = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?.take(100).read_to_end(&mut header)?,
    };
    Ok((!header.is_empty())
        .then(|| header.starts_with(b"SQLite format 3\0") && header.get(68..72) == Some(APPLICATION_ID)))
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    name.push(suffix);
    name.into()
}

/// The system releases the lock however the process ends.
pub fn lock(path: &Path) -> Result<File, Refusal> {
    let file = File::options().create(true).append(true).open(beside(path, ".lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Refusal::InUse),
        locked => Ok(locked.map(|()| file)?),
    }
}
