//! Opens stored history for a command that only reads, while a server may be writing to it.

use tidemark_store::{ClusterHistory, Location, Store};
use tidemark_types::{ApiError, Name};

use crate::errors::{internal, not_found};

/// The history of the named cluster, or of every cluster.
pub async fn open_histories(
    database: &Location,
    cluster: Option<&str>,
) -> Result<Vec<(Name, ClusterHistory)>, ApiError> {
    let store = Store::open_to_read(database).await.map_err(internal)?;
    let mut histories = store.load_cluster_histories().await.map_err(internal)?;
    histories.retain(|(name, _)| cluster.is_none_or(|wanted| *wanted == **name));
    match cluster {
        Some(wanted) if histories.is_empty() => Err(not_found(format!("the database has no cluster `{wanted}`"))),
        _ => Ok(histories),
    }
}
