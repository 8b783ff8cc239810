//! Stores a closed head as chunks and rollups.
//!
//! It writes in small transactions, so that polls are saved in between. Readers ignore a segment until its last
//! transaction gives it its times and deletes its frames; until then, sealing can begin again from those frames.

use std::ops::RangeInclusive;
use std::sync::Arc;

use tidemark_types::Millis;
use tokio::sync::mpsc;

use crate::encode::{Encoded, encode_head};
use crate::error::{Error, Result};
use crate::format::frame::{Poll, encode_polls};
use crate::head::Head;
use crate::sql::{Session, sql};
use crate::{Archive, Fence, rollups, series};

const SERIES_IN_TRANSACTION: usize = 64;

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
