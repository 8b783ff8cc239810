//! The ids of series.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use tidemark_types::{Millis, Name};

use crate::Archive;
use crate::error::{Error, Result};
use crate::format::row::{Kind, SeriesKey};
use crate::sql::{self, Session, sql};

pub struct StoredSeries {
    pub id: i64,
    pub key: SeriesKey,
    pub last_at: Millis,
}

/// The series whose keys differ from the range's start in their block alone.
pub async fn find(
    database: &mut Session,
    cluster_id: i64,
    keys: &RangeInclusive<SeriesKey>,
) -> Result<Vec<StoredSeries>> {
    let key = keys.start();
    let select = sql!(
        "SELECT id, block, last_at FROM series \
        WHERE cluster_id = ? AND kind = ? AND group_key = ? AND topic_key = ? AND block BETWEEN ? AND ? ORDER BY block",
        cluster_id,
        key.kind as i64,
        sql::key(&key.group),
        sql::key(&key.topic),
        i64::from(key.block),
        i64::from(keys.end().block),
    );
    let rows = database.all::<(i64, i64, Millis)>(select).await?;
    let stored =
        |(id, block, last_at)| StoredSeries { id, key: SeriesKey { block: block as u32, ..key.clone() }, last_at };
    Ok(rows.into_iter().map(stored).collect())
}

pub async fn id_of(database: &mut Session, cluster_id: i64, key: &SeriesKey) -> Result<Option<i64>> {
    Ok(find(database, cluster_id, &only(key)).await?.pop().map(|series| series.id))
}

pub async fn find_all(
    database: &mut Session,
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
        let select = "SELECT topic, block FROM series WHERE cluster_id = ? AND kind = ? AND group_key = ?";
        let select = sql!(select, self.cluster_id, Kind::Cursors as i64, sql::key(group));
        let stored = self.store.readers.session().await?.all::<(Vec<u8>, i64)>(select).await?;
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
pub async fn touch(database: &mut Session, cluster_id: i64, key: &SeriesKey, last_at: Millis) -> Result<i64> {
    if let Some(known) = find(database, cluster_id, &only(key)).await?.pop() {
        database.run(sql!("UPDATE series SET last_at = ? WHERE id = ?", last_at.max(known.last_at), known.id)).await?;
        return Ok(known.id);
    }
    let SeriesKey { kind, group, topic, block } = key;
    let insert = sql!(
        "INSERT INTO series (cluster_id, kind, group_key, topic_key, block, group_name, topic, last_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        cluster_id,
        *kind as i64,
        sql::key(group),
        sql::key(topic),
        i64::from(*block),
        group.as_bytes(),
        topic.as_bytes(),
        last_at,
    );
    database.run(insert).await?;
    id_of(database, cluster_id, key).await?.ok_or(Error::Damaged("a new series is missing"))
}
