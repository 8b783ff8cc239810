//! Copies of a SQLite installation: into another file, or into a database server.

use std::error::Error;
use std::path::Path;

use tidemark_store::{Location, Store, Terms};
use tidemark_types::HOUR;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Beside the collector that may be writing it.
pub async fn back_up(from: &Path, to: &Path) -> Outcome<()> {
    Ok(Store::open_to_read(&Location::File(from.into())).await?.back_up(to).await?)
}

/// The file is held as a collector holds it, since whatever one wrote meanwhile would be left behind. Returns the rows.
pub async fn copy_to_server(from: &Path, to: &Location, report: impl FnMut(u64, u64)) -> Outcome<u64> {
    let (from, terms) = (Location::File(from.into()), Terms { lease: HOUR, ..Terms::default() });
    Store::open_to_read(&from).await?.close().await;
    let (source, target) = (Store::open(&from, terms).await?, Store::open(to, terms).await?);
    let copied = source.copy_into(&target, report).await;
    source.close().await;
    target.close().await;
    Ok(copied?)
}
