//! The ids of series.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use sqlx::SqliteConnection;
use tidemark_types::{Millis, Name};

use crate::Archive;
use crate::error::Result;
use crate::format::row::{Kind, SeriesKey};

pub struct StoredSeries {
    pub id: i64,
    pub key: SeriesKey,
    pub last_at: Millis,
}

/// The series whose keys differ from the range's start in their block alone.
pub async fn find(
    database: &mut SqliteConnection,
    cluster_id: i64,
    keys: &RangeInclusive<SeriesKey>,
) -> Result<Vec<StoredSeries>> {
    let key = keys.start();
    let select = "SELECT id, block, last_at FROM series \
        WHERE cluster_id = ? AND kind = ? AND group_name = ? AND topic = ? AND block BETWEEN ? AND ? ORDER BY block";
    let rows = sqlx::query_as::<_, (i64, i64, Millis)>(select)
        .bind(cluster_id)
        .bind(key.kind as i32)
        .bind(key.group.as_bytes())
        .bind(key.topic.as_bytes())
        .bind(i64::from(key.block))
        .bind(i64::from(keys.end().block))
        .fetch_all(database)
        .await?;
    let stored =
        |(id, block, last_at)| StoredSeries { id, key: SeriesKey { block: block as u32, ..key.clone() }, last_at };
    Ok(rows.into_iter().map(stored).collect())
}

pub async fn id_of(database: &mut SqliteConnection, cluster_id: i64, key: &SeriesKey) -> Result<Option<i64>> {
    Ok(find(database, cluster_id, &only(key)).await?.pop().map(|series| series.id))
}

pub async fn find_all(
    database: &mut SqliteConnection,
    cluster_id: i64,
    keys: &[RangeInclusive<SeriesKey>],
) -> Result<Vec<StoredSeries>> {
    let mut found = Vec::new();
    for keys in keys {
        found.extend(find(database, cluster_id, keys).await?);
    }
    Ok(found)
}

impl Archive {
    /// Every block in which the group has had a cursor.
    pub(crate) async fn cursor_blocks(&self, group: &Name) -> Result<BTreeSet<SeriesKey>> {
        let first = SeriesKey::new(Kind::Cursors, Some(group), None, 0);
        let mut blocks = BTreeSet::new();
        for head in self.memory().heads() {
            let keys = head.series(&first..).map(|(key, _)| key);
            blocks.extend(keys.take_while(|key| key.kind == Kind::Cursors && key.group == *group).cloned());
        }
        let select = "SELECT topic, block FROM series WHERE cluster_id = ? AND kind = ? AND group_name = ?";
        let query = sqlx::query_as::<_, (Vec<u8>, i64)>(select).bind(self.cluster_id).bind(Kind::Cursors as i32);
        let stored = query.bind(group.as_bytes()).fetch_all(&self.store.readers).await?;
        blocks.extend(stored.iter().map(|(topic, block)| SeriesKey {
            topic: name(topic),
            block: *block as u32,
            ..first.clone()
        }));
        Ok(blocks)
    }
}

pub fn name(stored: &[u8]) -> Name {
    String::from_utf8_lossy(stored).into()
}

pub fn only(key: &SeriesKey) -> RangeInclusive<SeriesKey> {
    key.clone()..=key.clone()
}

/// The id of a series that has data up to `last_at`, made if need be.
pub async fn touch(database: &mut SqliteConnection, cluster_id: i64, key: &SeriesKey, last_at: Millis) -> Result<i64> {
    if let Some(known) = find(database, cluster_id, &only(key)).await?.pop() {
        let update = sqlx::query("UPDATE series SET last_at = ? WHERE id = ?");
        update.bind(last_at.max(known.last_at)).bind(known.id).execute(database).await?;
        return Ok(known.id);
    }
    let inserted = sqlx::query(
        "INSERT INTO series (cluster_id, kind, group_name, topic, block, last_at) VALUES (?, ?, ?, ?, ?, ?)",
    )
    .bind(cluster_id)
    .bind(key.kind as i32)
    .bind(key.group.as_bytes())
    .bind(key.topic.as_bytes())
    .bind(i64::from(key.block))
    .bind(last_at)
    .execute(database)
    .await?;
    Ok(inserted.last_insert_rowid())
}
