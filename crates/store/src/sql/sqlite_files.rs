//! Notices when a SQLite file is deleted or replaced while it is open. SQLite would go on writing to the old file, and
//! report success.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::sqlite::path_with_suffix;

/// A file's device and inode. `None` if there is no such file.
type FileId = Option<(u64, u64)>;

pub struct SqliteFiles {
    database: PathBuf,
    database_id: FileId,
    log: PathBuf,
    /// SQLite deletes the write-ahead log when its last connection closes, so each new writer sets this.
    log_id: Mutex<FileId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LostFile {
    Database,
    Log,
}

fn file_id(path: &Path) -> FileId {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl SqliteFiles {
    pub fn new(path: &Path) -> Self {
        Self {
            database: path.into(),
            database_id: file_id(path),
            log: path_with_suffix(path, "-wal"),
            log_id: Mutex::default(),
        }
    }

    /// Call it when a new connection has opened the write-ahead log.
    pub fn remember_log(&self) {
        *self.log_id.lock().unwrap_or_else(PoisonError::into_inner) = file_id(&self.log);
    }

    pub fn find_lost(&self) -> Option<LostFile> {
        if file_id(&self.database) != self.database_id {
            return Some(LostFile::Database);
        }
        (file_id(&self.log) != *self.log_id.lock().unwrap_or_else(PoisonError::into_inner)).then_some(LostFile::Log)
    }
}
