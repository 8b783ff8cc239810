//! A copy of the database as of one moment, made while it is in use.

use std::path::Path;

use crate::database::Store;
use crate::error::Result;

impl Store {
    /// The file at `path` must be empty or absent.
    pub async fn copy_to(&self, path: &Path) -> Result<()> {
        sqlx::query("VACUUM INTO ?").bind(path.to_string_lossy()).execute(&self.readers).await?;
        Ok(())
    }
}
