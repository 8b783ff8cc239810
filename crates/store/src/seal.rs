//! Turns a closed head into chunks and rollups.
//!
//! It writes in small transactions, so that polls are saved in between. Readers ignore a segment until its last
//! transaction gives it its times and deletes its frames; until then, sealing can begin again from those frames.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use sqlx::SqliteConnection;
use tidemark_core::history::Curve;
use tidemark_types::{Millis, Name};
use tokio::sync::mpsc;

use crate::curves::{self, EndSum, TopicSum};
use crate::error::{Error, Result};
use crate::format::chunk;
use crate::format::frame::{Poll, encode_polls};
use crate::format::row::{Kind, SeriesKey};
use crate::format::track::Track;
use crate::changes::Changes;
use crate::head::Head;
use crate::{Archive, rollups, series};

const SERIES_IN_TRANSACTION: usize = 64;

/// What is stored for one series.
pub struct Encoded {
    key: SeriesKey,
    chunk: Option<Vec<u8>>,
    curve: Curve,
}

impl Archive {
    pub(crate) async fn seal(&self, head: Arc<Head>) -> Result<()> {
        if let Some((first, last)) = head.polls.first().zip(head.polls.last()) {
            let segment_id = self.begin_segment(&head, first.at, last.at).await?;
            self.write_series(head.clone(), segment_id, last.at).await?;
        }
        self.finish_segment(&head).await
    }

    async fn begin_segment(&self, head: &Head, first_at: Millis, last_at: Millis) -> Result<i64> {
        let mut transaction = self.store.begin().await?;
        let select = sqlx::query_scalar("SELECT id FROM segments WHERE cluster_id = ? AND first_seq = ?");
        if let Some(unfinished) =
            select.bind(self.cluster_id).bind(head.first_seq).fetch_optional(&mut *transaction).await?
        {
            delete_segment(&mut transaction, unfinished).await?;
        }
        let id =
            insert_segment(&mut transaction, self.cluster_id, head.first_seq, first_at..=last_at, head.polls.len())
                .await?;
        transaction.commit().await?;
        Ok(id)
    }

    async fn write_series(&self, head: Arc<Head>, segment_id: i64, last_at: Millis) -> Result<()> {
        let (outbox, mut inbox) = mpsc::channel(2 * SERIES_IN_TRANSACTION);
        let encoding = tokio::task::spawn_blocking(move || {
            encode_head(&head, &mut |sealed| {
                outbox.blocking_send(sealed).map_err(|_| Error::encoding("writing stopped"))
            })
        });
        let mut batch = Vec::new();
        loop {
            let room = SERIES_IN_TRANSACTION - batch.len();
            let finished = inbox.recv_many(&mut batch, room).await == 0;
            if finished || batch.len() == SERIES_IN_TRANSACTION {
                self.write_batch(std::mem::take(&mut batch), segment_id, last_at).await?;
            }
            if finished {
                return encoding.await.map_err(Error::encoding)?;
            }
        }
    }

    async fn write_batch(&self, batch: Vec<Encoded>, segment_id: i64, last_at: Millis) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        insert_series(&mut transaction, self.cluster_id, segment_id, last_at, batch).await?;
        Ok(transaction.commit().await?)
    }

    async fn finish_segment(&self, head: &Head) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        let update = sqlx::query("UPDATE segments SET times = ? WHERE cluster_id = ? AND first_seq = ?");
        update
            .bind(encode_polls(&head.polls)?)
            .bind(self.cluster_id)
            .bind(head.first_seq)
            .execute(&mut *transaction)
            .await?;
        let delete = sqlx::query("DELETE FROM frames WHERE cluster_id = ? AND first_seq = ?");
        delete.bind(self.cluster_id).bind(head.first_seq).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}

pub async fn insert_segment(
    database: &mut SqliteConnection,
    cluster_id: i64,
    first_seq: i64,
    period: RangeInclusive<Millis>,
    polls: usize,
) -> Result<i64> {
    let insert =
        sqlx::query("INSERT INTO segments (cluster_id, first_seq, first_at, last_at, polls) VALUES (?, ?, ?, ?, ?)");
    let insert = insert.bind(cluster_id).bind(first_seq).bind(period.start()).bind(period.end()).bind(polls as i64);
    Ok(insert.execute(database).await?.last_insert_rowid())
}

pub async fn insert_series(
    database: &mut SqliteConnection,
    cluster_id: i64,
    segment_id: i64,
    last_at: Millis,
    batch: Vec<Encoded>,
) -> Result<()> {
    for Encoded { key, chunk, curve } in batch {
        let series_id = series::touch(database, cluster_id, &key, last_at).await?;
        if let Some(chunk) = chunk {
            let insert = sqlx::query("INSERT INTO chunks (segment_id, series_id, body) VALUES (?, ?, ?)");
            insert.bind(segment_id).bind(series_id).bind(chunk).execute(&mut *database).await?;
        }
        rollups::merge(database, series_id, &curve).await?;
    }
    Ok(())
}

pub async fn delete_segment(database: &mut SqliteConnection, id: i64) -> Result<()> {
    for statement in ["DELETE FROM chunks WHERE segment_id = ?", "DELETE FROM segments WHERE id = ?"] {
        sqlx::query(statement).bind(id).execute(&mut *database).await?;
    }
    Ok(())
}

type Emit<'a> = &'a mut dyn FnMut(Encoded) -> Result<()>;

/// Holds one block's tracks at a time.
pub fn encode_head(head: &Head, emit: Emit<'_>) -> Result<()> {
    let (mut by_topic, others): (Vec<_>, Vec<_>) =
        head.series(..).partition(|(key, _)| matches!(key.kind, Kind::Logs | Kind::Cursors));
    for (key, changes) in others {
        let track = changes.track();
        let curve = if key.kind == Kind::Group { curves::of_group(&track, &head.polls) } else { Curve::default() };
        emit(Encoded { key: key.clone(), chunk: Some(chunk::encode(&track, head.polls.len())?), curve })?;
    }
    by_topic.sort_by_key(|(key, _)| (&key.topic, key.block, key.kind));
    by_topic
        .chunk_by(|one, other| one.0.topic == other.0.topic)
        .try_for_each(|topic| encode_topic(topic, &head.polls, emit))
}

/// Each block's logs come just before the cursors that rest on them.
fn encode_topic(series: &[(&SeriesKey, &Changes)], polls: &[Poll], emit: Emit<'_>) -> Result<()> {
    let mut sums = BTreeMap::<(&Name, &Name), TopicSum>::new();
    let mut ends = EndSum::new(polls.len());
    for block in series.chunk_by(|one, other| one.0.block == other.0.block) {
        let mut logs = Track::default();
        for (key, changes) in block {
            let track = changes.track();
            let chunk = if key.kind == Kind::Logs {
                ends.add(&track);
                logs = track;
                chunk::encode(&logs, polls.len())?
            } else {
                sums.entry((&key.group, &key.topic)).or_insert_with(|| TopicSum::new(polls.len())).add(&track, &logs, polls);
                chunk::encode_cursors(&track, &logs, polls)?
            };
            emit(Encoded { key: (*key).clone(), chunk: Some(chunk), curve: Curve::default() })?;
        }
    }
    let topic = series.first().map(|(key, _)| &key.topic);
    emit(Encoded { key: SeriesKey::new(Kind::TopicEnd, None, topic, 0), chunk: None, curve: ends.curve(polls) })?;
    sums.into_iter().try_for_each(|((group, topic), sum)| {
        emit(Encoded {
            key: SeriesKey::new(Kind::TopicTotals, Some(group), Some(topic), 0),
            chunk: None,
            curve: sum.curve(polls),
        })
    })
}
