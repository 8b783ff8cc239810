//! Loads a cluster's frames into memory: all of them after a restart, or one by one while another replica writes them.

use std::collections::VecDeque;
use std::sync::Arc;

use tidemark_core::{Judge, Observation};
use tidemark_types::Name;

use crate::database::Store;
use crate::error::Result;
use crate::history::cluster::{ClusterHistory, Memory};
use crate::history::format::checkpoint::{self, Checkpoint};
use crate::history::format::frame::Frame;
use crate::history::head::Head;
use crate::history::tables::clusters;
use crate::sql::sql;
use crate::{blob, damage};

const FRAMES_PER_QUERY: i64 = 30;

/// The result of looking for a poll that another replica has stored.
pub enum NextPoll {
    /// Memory has every stored poll.
    Nothing,
    Poll(Observation),
    /// The next poll is damaged, or was sealed before it was read. Call `load` again.
    Gap,
}

/// A frame's sequence number, the `first_seq` of its segment, and its body.
type StoredFrame = (i64, i64, Vec<u8>);

impl Store {
    /// Creates the cluster if it is new. Call `load` on the result to read its unsealed polls.
    pub async fn cluster_history(&self, cluster: &str) -> Result<ClusterHistory> {
        Ok(ClusterHistory::new(self.clone(), clusters::find_or_create(&self.writers, cluster).await?))
    }

    /// Loads the history of every cluster, for reading only. Later polls are not added to it.
    pub async fn load_cluster_histories(&self) -> Result<Vec<(Name, ClusterHistory)>> {
        let mut histories = Vec::new();
        for (cluster_id, name) in clusters::list(&self.readers).await? {
            let history = ClusterHistory::new(self.clone(), cluster_id);
            history.load(i64::MAX, |_| ()).await?;
            histories.push((name, history));
        }
        Ok(histories)
    }
}

impl ClusterHistory {
    /// Returns the sequence number of the first poll that the checkpoint does not include, and the checkpoint.
    pub async fn read_checkpoint(&self) -> Result<(i64, Checkpoint)> {
        let select = sql!("SELECT seq, body FROM checkpoints WHERE cluster_id = ?", self.cluster_id);
        let stored = self.store.readers.session().await?.fetch_all::<(i64, Vec<u8>)>(select).await?.pop();
        let Some((seq, body)) = stored else {
            return Ok((0, Checkpoint::default()));
        };
        let checkpoint = checkpoint::decode(&body);
        // A judge that lost all its state learns most from all unsealed polls. A judge that kept some state must not
        // see a poll twice.
        let has_lost_all_state = checkpoint.judge == Judge::after_state_loss();
        Ok((if has_lost_all_state { 0 } else { seq }, checkpoint))
    }

    /// Replaces the heads in memory with the stored frames, and clears the fence. Passes each poll from `from_seq` on
    /// to `on_poll`, oldest first.
    ///
    /// A damaged frame is logged, and the rest of its segment is lost.
    pub async fn load(&self, from_seq: i64, mut on_poll: impl FnMut(Observation)) -> Result<()> {
        let mut heads = VecDeque::<Head>::new();
        let mut next_seq = 0;
        while let frames = self.fetch_frames(next_seq, FRAMES_PER_QUERY).await?
            && !frames.is_empty()
        {
            for (seq, first_seq, body) in frames {
                next_seq = seq + 1;
                if heads.back().is_none_or(|head| head.first_seq != first_seq) {
                    heads.push_back(Head::new(first_seq));
                }
                let Some(head) = heads.back_mut().filter(|head| head.next_seq() == seq) else { continue };
                let mut outcome = apply_stored_frame(head, &body);
                if outcome.is_ok() && seq >= from_seq {
                    outcome = head.last_observation().map(&mut on_poll);
                }
                if let Err(error) = outcome {
                    let cluster = self.cluster_id;
                    damage::report(
                        format_args!("history of cluster {cluster} from poll {seq} to the end of its segment"),
                        &error,
                    );
                }
            }
        }
        let next_seq = next_seq.max(self.first_unsealed_seq().await?);
        let open = heads.pop_back_if(|head| head.next_seq() == next_seq).unwrap_or_else(|| Head::new(next_seq));
        *self.memory() = Memory { open, closed: heads.into_iter().map(Arc::new).collect(), ..Memory::default() };
        Ok(())
    }

    /// Reads the next poll that another replica has stored, and adds it to memory.
    pub async fn read_next_poll(&self) -> Result<NextPoll> {
        let next_seq = self.next_seq();
        let Some((seq, first_seq, body)) = self.fetch_frames(next_seq, 1).await?.pop() else {
            return Ok(NextPoll::Nothing);
        };
        let mut memory = self.memory();
        if seq == first_seq && seq == next_seq {
            memory.close_head();
        }
        let head = &mut memory.open;
        if seq != next_seq || first_seq != head.first_seq {
            return Ok(NextPoll::Gap);
        }
        let observation = apply_stored_frame(head, &body).and_then(|()| head.last_observation());
        Ok(observation.map_or(NextPoll::Gap, NextPoll::Poll))
    }

    /// Whether the database has a frame with this sequence number or a later one.
    pub async fn has_frames_from(&self, seq: i64) -> Result<bool> {
        let select = sql!("SELECT seq FROM frames WHERE cluster_id = ? AND seq >= ? LIMIT 1", self.cluster_id, seq);
        Ok(self.store.readers.session().await?.fetch_number(select).await?.is_some())
    }

    /// Frees the heads that another replica has sealed.
    pub async fn drop_sealed_heads(&self) -> Result<()> {
        if !self.memory().closed.is_empty() {
            let first_unsealed = self.first_unsealed_seq().await?;
            self.memory().closed.retain(|head| head.first_seq >= first_unsealed);
        }
        Ok(())
    }

    async fn fetch_frames(&self, from_seq: i64, limit: i64) -> Result<Vec<StoredFrame>> {
        let select = "SELECT seq, first_seq, body FROM frames WHERE cluster_id = ? AND seq >= ? ORDER BY seq LIMIT ?";
        self.store.readers.session().await?.fetch_all(sql!(select, self.cluster_id, from_seq, limit)).await
    }

    async fn first_unsealed_seq(&self) -> Result<i64> {
        let select = "SELECT first_seq + polls FROM segments \
            WHERE cluster_id = ? AND first_seq >= 0 AND times IS NOT NULL ORDER BY first_seq DESC LIMIT 1";
        Ok(self.store.readers.session().await?.fetch_number(sql!(select, self.cluster_id)).await?.unwrap_or(0))
    }
}

fn apply_stored_frame(head: &mut Head, body: &[u8]) -> Result<()> {
    head.apply_frame(&blob::decode::<Frame>(body)?)
}
