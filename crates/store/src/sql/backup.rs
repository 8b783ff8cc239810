//! A copy of a SQLite file as of one moment, made while it is in use.

use std::path::Path;

use crate::database::Store;
use crate::error::{Refusal, Result};
use crate::sql::{sql, sqlite};

impl Store {
    /// The file at `path` must be empty or absent.
    pub async fn back_up(&self, path: &Path) -> Result<()> {
        let vacuum = sql!("VACUUM INTO CAST(? AS TEXT)", path.as_os_str().as_encoded_bytes());
        self.readers.session().await?.run(vacuum).await.map(drop)
    }

    /// The copy gets its name only once it is whole, and is as private as the file.
    pub(crate) async fn back_up_before_migrating(&self, path: &Path, version: i64) -> Result<(), Refusal> {
        let (partial, copy) = (sqlite::beside(path, ".partial"), sqlite::beside(path, &format!(".schema-{version}")));
        let file = std::fs::File::create(&partial)?;
        file.set_permissions(path.metadata()?.permissions())?;
        if let Err(error) = self.back_up(&partial).await {
            std::fs::remove_file(&partial).ok();
            return Err(Refusal::Failed(format!("it cannot be backed up, and so was not migrated: {error}")));
        }
        file.sync_all()?;
        std::fs::rename(partial, &copy)?;
        tracing::info!("the database is being migrated; it was backed up as {}", copy.display());
        Ok(())
    }
}
