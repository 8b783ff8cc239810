//! Deletes what is older than `--retain`, and gives the space back.

use sqlx::Executor;
use tidemark_types::Millis;

use crate::error::Result;
use crate::rollups::LONGEST_ROW;
use crate::seal::delete_segment;
use crate::{Archive, Shelf};

impl Archive {
    /// Nothing before this is shown, although it may not be deleted yet.
    pub(crate) fn horizon(&self, now: Millis) -> Millis {
        now.saturating_sub(self.store.retain).max(0)
    }

    /// For every cluster in the database, so that the history of one that is no longer watched goes too.
    pub(crate) async fn expire(&self, now: Millis) -> Result<()> {
        let (horizon, writer) = (self.horizon(now), &self.store.writer);
        let select = sqlx::query_scalar("SELECT id FROM segments WHERE last_at < ? AND times IS NOT NULL");
        for segment_id in select.bind(horizon).fetch_all(writer).await? {
            let mut transaction = writer.begin().await?;
            delete_segment(&mut transaction, segment_id).await?;
            transaction.commit().await?;
        }
        let deletions = [
            ("DELETE FROM events WHERE cluster_id IN (SELECT id FROM clusters) AND at < ?", horizon),
            ("DELETE FROM rollups WHERE ends_at <= ?", horizon),
            // A series goes only after its last rollup, since its id may be used again.
            ("DELETE FROM series WHERE last_at < ?", horizon - LONGEST_ROW),
        ];
        for (statement, before) in deletions {
            sqlx::query(statement).bind(before).execute(writer).await?;
        }
        self.store.forget(Shelf::PastAlerts, horizon).await?;
        self.release_free_pages().await
    }

    pub(crate) async fn release_free_pages(&self) -> Result<()> {
        self.store.writer.execute("PRAGMA incremental_vacuum").await?;
        Ok(())
    }
}
