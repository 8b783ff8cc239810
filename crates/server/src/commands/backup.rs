//! `tidemark backup`: a copy of a database that may be in use.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use tidemark_types::words::count;

use super::{Failure, block_on, print};
use crate::cli::ServeFlags;
use crate::settings;

#[derive(Args)]
pub struct BackupFlags {
    /// The new file; to restore, start Tidemark with it as --db
    file: PathBuf,
    /// The SQLite file to copy [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE", hide_env_values = true)]
    db: Option<String>,
    /// TOML file of settings, for the database
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The copy gets its name only once it is whole, and never replaces a file.
pub fn run(BackupFlags { file, db, config }: BackupFlags) -> Result<(), Failure> {
    let place = ServeFlags::of_files(config, db);
    let database = settings::sqlite_file_of(&place, "back it up with its own tools, such as pg_dump or mariadb-dump")
        .map_err(Failure::Usage)?;
    let failed = |cause: &dyn std::fmt::Display| anyhow!("cannot back up into {}: {cause}", file.display());
    if file.exists() {
        return Err(failed(&"it exists already").into());
    }
    let folder = std::path::absolute(&file)?.with_file_name("");
    let copy = tempfile::Builder::new()
        .prefix(".tidemark-backup-")
        .tempfile_in(folder)
        .map_err(|error| failed(&error.kind()))?;
    block_on(tidemark_engine::back_up(&database, copy.path()))?.map_err(|cause| failed(&cause))?;
    copy.as_file().sync_all()?;
    let size = copy.persist_noclobber(&file).map_err(|error| failed(&error.error))?.metadata()?.len();
    Ok(print(format_args!("Copied {} to {}.", count(size, "byte"), file.display()))?)
}
