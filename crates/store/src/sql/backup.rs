//! Makes a consistent copy of a SQLite file while it is in use.

use std::path::Path;

use super::session::Pool;
use super::sqlite;
use super::statement::sql;
use crate::error::{OpenErrorKind, Result};

/// The file at `target` must be empty or absent.
pub async fn back_up(pool: &Pool, target: &Path) -> Result<()> {
    let vacuum = sql!("VACUUM INTO CAST(? AS TEXT)", target.as_os_str().as_encoded_bytes());
    pool.session().await?.run(vacuum).await.map(drop)
}

/// Copies the database at `path` to `PATH.schema-VERSION`, with the same permissions. The copy gets that name only
/// when it is complete.
pub async fn back_up_before_migrating(pool: &Pool, path: &Path, version: i64) -> Result<(), OpenErrorKind> {
    let partial = sqlite::path_with_suffix(path, ".partial");
    let complete = sqlite::path_with_suffix(path, &format!(".schema-{version}"));
    let file = std::fs::File::create(&partial)?;
    file.set_permissions(path.metadata()?.permissions())?;
    if let Err(error) = back_up(pool, &partial).await {
        std::fs::remove_file(&partial).ok();
        return Err(OpenErrorKind::Backup(error));
    }
    file.sync_all()?;
    std::fs::rename(partial, &complete)?;
    tracing::info!("the database is being migrated; it was backed up as {}", complete.display());
    Ok(())
}
