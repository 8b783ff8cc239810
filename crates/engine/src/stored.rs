//! History for a command that runs beside the collector, and changes nothing.

use tidemark_store::{Archive, Location, Store};
use tidemark_types::{ApiError, ErrorCode, Name};

pub fn failed(error: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Internal, error.to_string())
}

/// That of the cluster which is named, or else all.
pub async fn archives(database: &Location, cluster: Option<&str>) -> Result<Vec<(Name, Archive)>, ApiError> {
    let mut archives = Store::open_to_read(database).await.map_err(failed)?.archives().await.map_err(failed)?;
    archives.retain(|(name, _)| cluster.is_none_or(|wanted| *wanted == **name));
    match cluster.filter(|_| archives.is_empty()) {
        Some(wanted) => Err(ApiError::new(ErrorCode::NotFound, format!("the database has no cluster `{wanted}`"))),
        None => Ok(archives),
    }
}
