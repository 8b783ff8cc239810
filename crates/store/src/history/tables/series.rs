//! The `series` table, which gives each series' key an id.

use tidemark_types::{Millis, Name};

use crate::error::{Error, Result};
use crate::history::format::row::{KeyRange, SeriesKey, SeriesKind};
use crate::sql::{Session, index_key, sql};

pub struct StoredSeries {
    pub id: i64,
    pub key: SeriesKey,
    /// The time of the last poll of its latest sealed segment.
    pub last_at: Millis,
}

pub fn decode_name(stored: &[u8]) -> Name {
    String::from_utf8_lossy(stored).into()
}

/// The two ends of `keys` must differ only in their block.
async fn find(database: &mut Session, cluster_id: i64, keys: &KeyRange) -> Result<Vec<StoredSeries>> {
    let key = keys.start();
    let select = sql!(
        "SELECT id, block, last_at FROM series \
        WHERE cluster_id = ? AND kind = ? AND group_key = ? AND topic_key = ? AND block BETWEEN ? AND ? ORDER BY block",
        cluster_id,
        key.kind as i64,
        index_key(&key.group),
        index_key(&key.topic),
        i64::from(key.block),
        i64::from(keys.end().block),
    );
    let rows = database.fetch_all::<(i64, i64, Millis)>(select).await?;
    let to_series =
        |(id, block, last_at)| StoredSeries { id, key: SeriesKey { block: block as u32, ..key.clone() }, last_at };
    Ok(rows.into_iter().map(to_series).collect())
}

pub async fn find_id(database: &mut Session, cluster_id: i64, key: &SeriesKey) -> Result<Option<i64>> {
    Ok(find(database, cluster_id, &key.to_range()).await?.pop().map(|series| series.id))
}

/// Returns the series in the order of `ranges`. The two ends of each range must differ only in their block.
pub async fn find_all(database: &mut Session, cluster_id: i64, ranges: &[KeyRange]) -> Result<Vec<StoredSeries>> {
    let mut found = Vec::new();
    for keys in ranges {
        found.extend(find(database, cluster_id, keys).await?);
    }
    Ok(found)
}

/// The keys of a group's `GroupPartitions` series.
pub async fn find_group_blocks(database: &mut Session, cluster_id: i64, group: &Name) -> Result<Vec<SeriesKey>> {
    let select = "SELECT topic, block FROM series WHERE cluster_id = ? AND kind = ? AND group_key = ?";
    let select = sql!(select, cluster_id, SeriesKind::GroupPartitions as i64, index_key(group));
    let rows = database.fetch_all::<(Vec<u8>, i64)>(select).await?;
    let keys = rows.into_iter().map(|(topic, block)| SeriesKey {
        kind: SeriesKind::GroupPartitions,
        group: group.clone(),
        topic: decode_name(&topic),
        block: block as u32,
    });
    Ok(keys.collect())
}

/// Records that a series has data up to `last_at`, and returns its id. Creates the series if it is new.
pub async fn upsert(database: &mut Session, cluster_id: i64, key: &SeriesKey, last_at: Millis) -> Result<i64> {
    if let Some(known) = find(database, cluster_id, &key.to_range()).await?.pop() {
        database.run(sql!("UPDATE series SET last_at = ? WHERE id = ?", last_at.max(known.last_at), known.id)).await?;
        return Ok(known.id);
    }
    let SeriesKey { kind, group, topic, block } = key;
    let insert = sql!(
        "INSERT INTO series (cluster_id, kind, group_key, topic_key, block, group_name, topic, last_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        cluster_id,
        *kind as i64,
        index_key(group),
        index_key(topic),
        i64::from(*block),
        group.as_bytes(),
        topic.as_bytes(),
        last_at,
    );
    database.run(insert).await?;
    find_id(database, cluster_id, key).await?.ok_or(Error::Damaged("a new series is missing"))
}
