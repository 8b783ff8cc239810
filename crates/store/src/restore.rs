//! Picks a cluster up where the last process left it, by judging the stored frames again.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::TryStreamExt;
use tidemark_core::{Judge, Rules, Snapshot};
use tidemark_types::Name;

use crate::archive::{CHECKPOINT_VERSION, Memory};
use crate::error::{Error, Result};
use crate::format::blob;
use crate::head::Head;
use crate::{Archive, Store, series};

pub struct Restored {
    pub archive: Archive,
    pub judge: Judge,
    /// The last poll that was saved.
    pub snapshot: Option<Snapshot>,
}

impl Store {
    /// Becomes the writer of a cluster's history.
    pub async fn restore(&self, cluster: &str, rules: &Rules) -> Result<Restored> {
        let (cluster_id, epoch) = self.claim(cluster).await?;
        let (judged_until, mut judge) = self.checkpoint(cluster_id).await?;
        let mut snapshot = None;
        let memory = self
            .load_frames(cluster, cluster_id, |seq, head| {
                if seq >= judged_until {
                    snapshot = Some(judge.step(head.observation()?, rules, snapshot.as_ref()));
                }
                Ok(())
            })
            .await?;
        Ok(Restored { archive: Archive::new(self.clone(), cluster_id, epoch, memory), judge, snapshot })
    }

    /// Every cluster's history as it stands, to be read only.
    pub async fn archives(&self) -> Result<Vec<(Name, Archive)>> {
        let select = sqlx::query_as::<_, (i64, Vec<u8>, i64)>("SELECT id, name, epoch FROM clusters ORDER BY name");
        let mut archives = Vec::new();
        for (cluster_id, name, epoch) in select.fetch_all(&self.readers).await? {
            let name = series::name(&name);
            let memory = self.load_frames(&name, cluster_id, |_, _| Ok(())).await?;
            archives.push((name, Archive::new(self.clone(), cluster_id, epoch, memory)));
        }
        Ok(archives)
    }

    /// Shows `visit` the head after each frame. A damaged frame costs the rest of its segment, and is logged.
    async fn load_frames(
        &self,
        cluster: &str,
        cluster_id: i64,
        mut visit: impl FnMut(i64, &Head) -> Result<()>,
    ) -> Result<Memory> {
        let (mut heads, mut next_seq) = (VecDeque::<Head>::new(), self.seq_after_sealed(cluster_id).await?);
        let select = "SELECT seq, first_seq, body FROM frames WHERE cluster_id = ? ORDER BY seq";
        let mut frames = sqlx::query_as::<_, (i64, i64, Vec<u8>)>(select).bind(cluster_id).fetch(&self.readers);
        while let Some((seq, first_seq, body)) = frames.try_next().await? {
            next_seq = next_seq.max(seq + 1);
            if heads.back().is_none_or(|head| head.first_seq != first_seq) {
                heads.push_back(Head::new(first_seq));
            }
            let Some(head) = heads.back_mut().filter(|head| head.next_seq() == seq) else { continue };
            if let Err(error) = blob::decode(&body).and_then(|frame| head.apply(&frame)).and_then(|()| visit(seq, head))
            {
                crate::damage::report(
                    format_args!("history of {cluster} from poll {seq} to the end of its segment"),
                    &error,
                );
            }
        }
        let open = heads.pop_back_if(|head| head.next_seq() == next_seq).unwrap_or_else(|| Head::new(next_seq));
        Ok(Memory::new(open, heads.into_iter().map(Arc::new).collect()))
    }

    /// Made if need be.
    pub(crate) async fn cluster_id(&self, cluster: &str) -> Result<i64> {
        let mut transaction = self.begin().await?;
        let select = sqlx::query_scalar("SELECT id FROM clusters WHERE name = ?").bind(cluster.as_bytes());
        if let Some(id) = select.fetch_optional(&mut *transaction).await? {
            return Ok(id);
        }
        let insert = sqlx::query("INSERT INTO clusters (name, epoch) VALUES (?, 0)").bind(cluster.as_bytes());
        let id = insert.execute(&mut *transaction).await?.last_insert_rowid();
        transaction.commit().await?;
        Ok(id)
    }

    /// The cluster's id, and this writer's epoch.
    async fn claim(&self, cluster: &str) -> Result<(i64, i64)> {
        let (id, mut transaction) = (self.cluster_id(cluster).await?, self.begin().await?);
        sqlx::query("UPDATE clusters SET epoch = epoch + 1 WHERE id = ?").bind(id).execute(&mut *transaction).await?;
        let epoch =
            sqlx::query_scalar("SELECT epoch FROM clusters WHERE id = ?").bind(id).fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok((id, epoch))
    }

    /// The judge, and the first poll that it has not seen. Without one, the frames alone must do.
    async fn checkpoint(&self, cluster_id: i64) -> Result<(i64, Judge)> {
        let select = sqlx::query_as::<_, (i64, Vec<u8>)>("SELECT seq, body FROM checkpoints WHERE cluster_id = ?");
        let Some((seq, body)) = select.bind(cluster_id).fetch_optional(&self.readers).await? else {
            return Ok(Default::default());
        };
        let decoded = blob::decode::<u32>(&body).and_then(|version| match version {
            CHECKPOINT_VERSION => blob::decode::<(u32, Judge)>(&body),
            _ => Err(Error::Damaged("the checkpoint has an unknown version")),
        });
        let usable = decoded.inspect_err(|error| tracing::warn!("time lags start afresh: {error}"));
        Ok(usable.map_or_else(|_| Default::default(), |(_, judge)| (seq, judge)))
    }

    async fn seq_after_sealed(&self, cluster_id: i64) -> Result<i64> {
        let select = "SELECT first_seq + polls FROM segments WHERE cluster_id = ? AND first_seq >= 0 ORDER BY first_seq DESC LIMIT 1";
        Ok(sqlx::query_scalar(select).bind(cluster_id).fetch_optional(&self.readers).await?.unwrap_or(0))
    }
}
