//! `tidemark backup`: copies a SQLite database, even while it is in use.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use tidemark_types::formatting::format_count;

use super::{CommandError, block_on};
use crate::flags::ServeFlags;
use crate::settings;
use crate::terminal::print;

#[derive(Args)]
pub struct BackupFlags {
    /// Backup file to create; to restore it, start Tidemark with this file as --db
    file: PathBuf,
    /// SQLite file to back up [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE", hide_env_values = true)]
    db: Option<String>,
    /// TOML settings file, which gives the database
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Writes a temporary file, and renames it when it is complete. An existing file is never replaced.
pub fn run(BackupFlags { file, db, config }: BackupFlags) -> Result<(), CommandError> {
    let serve_flags = ServeFlags::from_config_and_db(config, db);
    let database =
        settings::resolve_sqlite_file(&serve_flags, "back it up with its own tools, such as pg_dump or mariadb-dump")
            .map_err(CommandError::usage)?;
    let backup_error = |cause: &dyn std::fmt::Display| anyhow!("cannot back up into {}: {cause}", file.display());
    if file.exists() {
        return Err(backup_error(&"it exists already").into());
    }
    let folder = std::path::absolute(&file)?.with_file_name("");
    let copy = tempfile::Builder::new()
        .prefix(".tidemark-backup-")
        .tempfile_in(folder)
        .map_err(|error| backup_error(&error.kind()))?;
    block_on(tidemark_engine::database::back_up(&database, copy.path()))?.map_err(|cause| backup_error(&cause))?;
    copy.as_file().sync_all()?;
    let size = copy.persist_noclobber(&file).map_err(|error| backup_error(&error.error))?.metadata()?.len();
    Ok(print(format_args!("Copied {} to {}.", format_count(size, "byte"), file.display()))?)
}
