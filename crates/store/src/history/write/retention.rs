//! Deletes what is older than `--retain`, and gives the space back.

use tidemark_types::Millis;

use crate::error::Result;
use crate::rollups::LONGEST_ROW;
use crate::seal::delete_segment;
use crate::sql::sql;
use crate::{Archive, Shelf};

impl Archive {
    /// Nothing before this is shown, although it may not be deleted yet.
    pub(crate) fn horizon(&self, now: Millis) -> Millis {
        now.saturating_sub(self.store.retain).max(0)
    }

    /// For every cluster in the database, so that the sealed history of one that is no longer watched goes too.
    pub(crate) async fn expire(&self, now: Millis) -> Result<()> {
        let (horizon, writers) = (self.horizon(now), &self.store.writers);
        let select = sql!("SELECT id FROM segments WHERE last_at < ? AND times IS NOT NULL", horizon);
        let expired = writers.session().await?.column(select).await?;
        for segment_id in expired {
            let mut transaction = writers.transaction().await?;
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
            writers.session().await?.run(sql!(statement, before)).await?;
        }
        self.store.forget(Shelf::PastAlerts, horizon).await?;
        self.release_free_pages().await
    }

    pub(crate) async fn release_free_pages(&self) -> Result<()> {
        let Some(statement) = self.store.writers.dialect().release_free_pages() else { return Ok(()) };
        self.store.writers.session().await?.run_plain(statement).await
    }
}
