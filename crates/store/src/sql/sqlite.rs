//! Opens the SQLite file. It checks that the file is Tidemark's, and locks it for one server.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor};

use super::session::{Connections, Pool, PoolSettings};
use super::sqlite_files::SqliteFiles;
use crate::error::{Error, OpenErrorKind};

/// Marks a file as Tidemark's. SQLite stores it in the file's header.
const APPLICATION_ID: &[u8; 4] = b"TdMk";
/// A backup is not in this mode. The query opens the log.
const USE_WRITE_AHEAD_LOG: &str = "PRAGMA journal_mode = WAL; SELECT COUNT(*) FROM sqlite_schema";

/// How the connections share the index of the write-ahead log.
#[derive(Clone, Copy, PartialEq)]
pub enum LogIndex {
    /// In the file `PATH-shm`, which other processes can use too.
    Shared,
    /// In memory, so it needs no space on the disk. No other process can then open the database.
    Private,
}

fn options(path: &Path, index: LogIndex) -> SqliteConnectOptions {
    // The default cache is 2 MB for each connection, and the operating system caches the file too.
    let options =
        SqliteConnectOptions::new().filename(path).busy_timeout(Duration::from_secs(10)).pragma("cache_size", "-512");
    if index == LogIndex::Private { options.vfs("unix-excl") } else { options }
}

fn pool_options(connections: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(connections)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
}

pub fn readers(path: &Path, connections: u32, index: LogIndex) -> Pool {
    // A connection that is opened read-only cannot have a private index.
    let options = options(path, index)
        .read_only(index == LogIndex::Shared)
        .pragma("query_only", (index == LogIndex::Private).to_string());
    Pool::new(Connections::Sqlite(pool_options(connections).connect_lazy_with(options)), PoolSettings::default())
}

/// One connection, since SQLite has one writer at a time.
pub fn writer(path: &Path, index: LogIndex) -> Pool {
    let options =
        options(path, index).pragma("journal_size_limit", (4 << 20).to_string()).synchronous(SqliteSynchronous::Full);
    let files = Arc::new(SqliteFiles::new(path));
    let settings = PoolSettings { files: Some(files.clone()), ..PoolSettings::default() };
    let pool = pool_options(1).after_connect(move |connection, _| {
        let files = files.clone();
        Box::pin(async move { connection.execute(USE_WRITE_AHEAD_LOG).await.map(|_| files.remember_log()) })
    });
    Pool::new(Connections::Sqlite(pool.connect_lazy_with(options)), settings)
}

/// Opens an existing file, to learn whether the disk has space for a shared index.
pub async fn choose_log_index(path: &Path) -> Result<LogIndex, Error> {
    let opening = async {
        let mut connection = options(path, LogIndex::Shared).connect().await?;
        connection.execute(USE_WRITE_AHEAD_LOG).await?;
        connection.close().await
    };
    match opening.await.map_err(Error::from) {
        Err(error) if error.is_disk_failure() => Ok(LogIndex::Private),
        outcome => outcome.map(|()| LogIndex::Shared),
    }
}

/// The file must be absent or empty.
pub async fn create(path: &Path) -> sqlx::Result<()> {
    // Small pages waste the least space on chunks of a few KB.
    let options = options(path, LogIndex::Shared)
        .create_if_missing(true)
        .page_size(512)
        .auto_vacuum(SqliteAutoVacuum::Incremental);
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
