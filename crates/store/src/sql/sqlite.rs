//! Opens the SQLite file. It checks that the file is Tidemark's, and locks it for one server.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor};

use super::session::{Connections, Pool};
use crate::error::OpenErrorKind;

/// Marks a file as Tidemark's. SQLite stores it in the file's header.
const APPLICATION_ID: &[u8; 4] = b"TdMk";

fn options(path: &Path) -> SqliteConnectOptions {
    // The default cache is 2 MB for each connection, and the operating system caches the file too.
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

/// Creates the file if it does not exist.
pub async fn prepare(path: &Path) -> sqlx::Result<()> {
    // The page size and auto-vacuum apply only to a new file. Small pages waste the least space on chunks of a few KB.
    let options = options(path).create_if_missing(true).page_size(512).auto_vacuum(SqliteAutoVacuum::Incremental);
    let mut connection =
        options.pragma("application_id", i32::from_be_bytes(*APPLICATION_ID).to_string()).connect().await?;
    // WAL mode comes last, so that the application id is written to the main file, where `is_tidemark_file` reads it.
    connection.execute("PRAGMA journal_mode = WAL").await?;
    connection.close().await
}

/// `None` if the file is absent or empty. Reads the header directly, because SQLite might recover or convert another
/// program's file just by opening it.
pub fn is_tidemark_file(path: &Path) -> std::io::Result<Option<bool>> {
    let mut header = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?.take(100).read_to_end(&mut header)?,
    };
    Ok((!header.is_empty())
        .then(|| header.starts_with(b"SQLite format 3\0") && header.get(68..72) == Some(APPLICATION_ID)))
}

pub fn path_with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    name.push(suffix);
    name.into()
}

/// The operating system releases the lock however the process ends.
pub fn lock(path: &Path) -> Result<File, OpenErrorKind> {
    let file = File::options().create(true).append(true).open(path_with_suffix(path, ".lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(OpenErrorKind::InUse),
        Err(TryLockError::Error(error)) => Err(error.into()),
        Ok(()) => Ok(file),
    }
}
