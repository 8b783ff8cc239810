//! The errors of the store.

use sqlx::sqlite::SqliteError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("stored data is damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot encode history: {0}")]
    Encoding(String),
    #[error("the database does not answer")]
    Unreachable,
    /// The lease that the write depends on has a new epoch.
    #[error("another replica has taken over")]
    Fenced,
    #[error("the replica that holds this cluster stores no polls, or none can take its lease; see the replicas' logs")]
    LeaseHolderNotWriting,
    #[error("the database file was deleted or replaced while it was open, so a restart will lose what it holds")]
    DatabaseFileLost,
    #[error("the database's -wal file was deleted while it was open; its content was rescued, but restart Tidemark")]
    LogFileLost,
    /// The request exceeds a limit, or is not possible with this database. The text is for the user.
    #[error("{0}")]
    Refused(&'static str),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn encoding(cause: impl std::fmt::Display) -> Self {
        Error::Encoding(cause.to_string())
    }

    /// Whether SQLite cannot write because of its disk, which may be full.
    pub fn is_disk_failure(&self) -> bool {
        matches!(self, Error::Database(error) if matches!(sqlite_code(error), Some(SQLITE_FULL | SQLITE_IOERR)))
    }

    /// Whether SQLite cannot write because its file is read-only.
    pub fn is_read_only(&self) -> bool {
        matches!(self, Error::Database(error) if sqlite_code(error) == Some(SQLITE_READONLY))
    }

    /// What the user can do about this error at start-up, to append to its message. Empty if there is no advice.
    pub fn advice(&self) -> &'static str {
        let mut causes = std::iter::successors(std::error::Error::source(self), |&cause| cause.source());
        if causes.any(|cause| cause.downcast_ref::<sqlx::Error>().and_then(sqlite_code) == Some(SQLITE_CORRUPT)) {
            "; the file is damaged and was left as it is, so restore a backup, or give --db another path"
        } else {
            ""
        }
    }
}

const SQLITE_READONLY: i32 = 8;
const SQLITE_IOERR: i32 = 10;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_FULL: i32 = 13;

fn sqlite_code(error: &sqlx::Error) -> Option<i32> {
    let sqlite_error = error.as_database_error().filter(|error| error.try_downcast_ref::<SqliteError>().is_some());
    let extended_code = sqlite_error.and_then(|error| error.code()?.parse::<i32>().ok());
    // The lowest byte of an extended result code is the primary code.
    extended_code.map(|code| code & 0xff)
}

#[derive(Debug)]
pub struct OpenError {
    /// The database's path or URL, without a password.
    pub location: String,
    pub kind: OpenErrorKind,
}

#[derive(Debug)]
pub enum OpenErrorKind {
    /// The file belongs to another program.
    Foreign,
    /// Another Tidemark server has locked the file.
    InUse,
    /// The schema is from a later release.
    Newer,
    /// The schema is from an earlier release, and only the server may migrate it.
    Older,
    /// The backup that precedes a migration failed.
    Backup(Error),
    Io(std::io::Error),
    Database(Error),
}

impl From<Error> for OpenErrorKind {
    fn from(error: Error) -> Self {
        Self::Database(error)
    }
}

impl From<sqlx::Error> for OpenErrorKind {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.into())
    }
}

impl From<std::io::Error> for OpenErrorKind {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl std::error::Error for OpenError {}

impl std::fmt::Display for OpenError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let location = &self.location;
        match &self.kind {
            OpenErrorKind::Foreign => {
                write!(out, "{location} is not a Tidemark database and was not changed; give --db another path")
            }
            OpenErrorKind::InUse => write!(
                out,
                "another Tidemark is already collecting into {location}; stop it, or give --db another path"
            ),
            OpenErrorKind::Newer => write!(
                out,
                "{location} was written by a newer Tidemark and was not changed; upgrade Tidemark, or restore an older backup"
            ),
            OpenErrorKind::Older => write!(
                out,
                "{location} was written by an older Tidemark and was not changed; start this version's server once to migrate it"
            ),
            OpenErrorKind::Backup(cause) => write!(
                out,
                "cannot open the database {location}: it was not migrated, because its backup failed: {cause}{}",
                cause.advice()
            ),
            OpenErrorKind::Io(cause) => write!(out, "cannot open the database {location}: {cause}"),
            OpenErrorKind::Database(cause) => {
                write!(out, "cannot open the database {location}: {cause}{}", cause.advice())
            }
        }
    }
}
