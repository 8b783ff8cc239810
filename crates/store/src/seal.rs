//! Turns a closed head into chunks and rollups.
//!
//! It writes in small transactions, so that polls are saved in between. Readers ignore a segment until its last
//! transaction gives it its times and deletes its frames; until then, sealing can begin again from those frames.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use tidemark_core::history::Curve;
use tidemark_types::{Millis, Name};
use tokio::sync::mpsc;

use crate::changes::Changes;
use crate::curves::{self, EndSum, TopicSum};
use crate::error::{Error, Result};
use crate::format::chunk;
use crate::format::frame::{Poll, encode_polls};
use crate::format::row::{Kind, SeriesKey};
use crate::format::track::Track;
use crate::head::Head;
use crate::sql::{Session, sql};
use crate::{Archive, Fence, rollups, series};

const SERIES_IN_TRANSACTION: usize = 64;

/// What is stored for one series.
pub struct Encoded {
    key: SeriesKey,
    chunk: Option<Vec<u8>>,
    curve: Curve,
}

impl Archive {
    pub(crate) async fn seal(&self, head: Arc<Head>, fence: Fence) -> Result<()> {
        let _turn = self.store.sealing.acquire().await;
        if let Some((first, last)) = head.polls.first().zip(head.polls.last()) {
            let Some(segment_id) = self.begin_segment(&head, first.at..=last.at, fence).await? else { return Ok(()) };
            self.write_series(head.clone(), segment_id, last.at, fence).await?;
        }
        self.finish_segment(&head, fence).await
    }

    /// `None` if it is sealed already: by another replica, or by a commit whose answer was lost.
    async fn begin_segment(&self, head: &Head, period: RangeInclusive<Millis>, fence: Fence) -> Result<Option<i64>> {
        let mut transaction = self.store.transaction_under(fence).await?;
        let select = sql!(
            "SELECT id, times FROM segments WHERE cluster_id = ? AND first_seq = ?",
            self.cluster_id,
            head.first_seq
        );
        match transaction.all::<(i64, Option<Vec<u8>>)>(select).await?.pop() {
            Some((_, Some(_))) => return transaction.commit().await.map(|()| None),
            Some((unfinished, None)) => delete_segment(&mut transaction, unfinished).await?,
            None => {}
        }
        let id = insert_segment(&mut transaction, self.cluster_id, head.first_seq, period, head.polls.len()).await?;
        transaction.commit().await.map(|()| Some(id))
    }

    async fn write_series(&self, head: Arc<Head>, segment_id: i64, last_at: Millis, fence: Fence) -> Result<()> {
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
                self.write_batch(std::mem::take(&mut batch), segment_id, last_at, fence).await?;
            }
            if finished {
                return encoding.await.map_err(Error::encoding)?;
            }
        }
    }

    async fn write_batch(&self, batch: Vec<Encoded>, segment_id: i64, last_at: Millis, fence: Fence) -> Result<()> {
        let mut transaction = self.store.transaction_under(fence).await?;
        insert_series(&mut transaction, self.cluster_id, segment_id, last_at, batch).await?;
        transaction.commit().await
    }

    async fn finish_segment(&self, head: &Head, fence: Fence) -> Result<()> {
        let mut transaction = self.store.transaction_under(fence).await?;
        set_times(&mut transaction, self.cluster_id, head.first_seq, &head.polls).await?;
        transaction
            .run(sql!("DELETE FROM frames WHERE cluster_id = ? AND first_seq = ?", self.cluster_id, head.first_seq))
            .await?;
        transaction.commit().await
    }
}

/// This is what shows a segment to readers.
pub async fn set_times(database: &mut Session, cluster_id: i64, first_seq: i64, polls: &[Poll]) -> Result<()> {
    let update = "UPDATE segments SET times = ? WHERE cluster_id = ? AND first_seq = ?";
    database.run(sql!(update, encode_polls(polls)?, cluster_id, first_seq)).await.map(drop)
}

pub async fn insert_segment(
    database: &mut Session,
    cluster_id: i64,
    first_seq: i64,
    period: RangeInclusive<Millis>,
    polls: usize,
) -> Result<i64> {
    let insert = "INSERT INTO segments (cluster_id, first_seq, first_at, last_at, polls) VALUES (?, ?, ?, ?, ?)";
    database.run(sql!(insert, cluster_id, first_seq, *period.start(), *period.end(), polls as i64)).await?;
    let select = sql!("SELECT id FROM segments WHERE cluster_id = ? AND first_seq = ?", cluster_id, first_seq);
    database.number(select).await?.ok_or(Error::Damaged("a new segment is missing"))
}

pub async fn insert_series(
    database: &mut Session,
    cluster_id: i64,
    segment_id: i64,
    last_at: Millis,
    batch: Vec<Encoded>,
) -> Result<()> {
    for Encoded { key, chunk, curve } in batch {
        let series_id = series::touch(database, cluster_id, &key, last_at).await?;
        if let Some(chunk) = chunk {
            database
                .run(sql!(
                    "INSERT INTO chunks (segment_id, series_id, body) VALUES (?, ?, ?)",
                    segment_id,
                    series_id,
                    chunk
                ))
                .await?;
        }
        rollups::merge(database, series_id, &curve).await?;
    }
    Ok(())
}

pub async fn delete_segment(database: &mut Session, id: i64) -> Result<()> {
    for statement in ["DELETE FROM chunks WHERE segment_id = ?", "DELETE FROM segments WHERE id = ?"] {
        database.run(sql!(statement, id)).await?;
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
                sums.entry((&key.group, &key.topic))
                    .or_insert_with(|| TopicSum::new(polls.len()))
                    .add(&track, &logs, polls);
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
