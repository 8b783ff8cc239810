//! Picks a cluster up from its stored frames: after a restart, or poll by poll while another replica writes them.

use std::collections::VecDeque;
use std::sync::Arc;

use tidemark_core::{Judge, Observation, Rules, Snapshot};

use crate::Archive;
use crate::archive::{CHECKPOINT_VERSION, Memory};
use crate::error::{Error, Result};
use crate::format::blob;
use crate::head::Head;
use crate::sql::sql;

const FRAMES_AT_ONCE: i64 = 30;

#[derive(Default)]
pub struct Restored {
    pub judge: Judge,
    /// The last poll that was saved.
    pub snapshot: Option<Snapshot>,
}

/// What the store has beyond memory.
pub enum Next {
    Nothing,
    Poll(Observation),
    /// Polls that were sealed before they were read, or are damaged. It must be restored anew.
    Gap,
}

/// Its sequence number, that of its segment's first, and its body.
type StoredFrame = (i64, i64, Vec<u8>);

impl Archive {
    /// Replaces memory with what is stored, and judges the polls since the last checkpoint again.
    pub async fn restore(&self, rules: &Rules) -> Result<Restored> {
        let ((judged_until, mut judge), mut snapshot) = (self.checkpoint().await?, None);
        self.load_frames(|seq, head| {
            if seq >= judged_until {
                snapshot = Some(judge.step(head.observation()?, rules, snapshot.as_ref()));
            }
            Ok(())
        })
        .await?;
        Ok(Restored { judge, snapshot })
    }

    /// Takes the next poll that another replica has stored into memory.
    pub async fn next_stored(&self) -> Result<Next> {
        let next_seq = self.next_seq();
        let Some((seq, first_seq, body)) = self.frames_from(next_seq, 1).await?.pop() else { return Ok(Next::Nothing) };
        let mut memory = self.memory();
        if seq == first_seq && seq == next_seq && !memory.open.polls.is_empty() {
            memory.close_head();
        }
        let head = &mut memory.open;
        if (seq, first_seq) != (next_seq, head.first_seq) {
            return Ok(Next::Gap);
        }
        let observation = blob::decode(&body).and_then(|frame| head.apply(&frame)).and_then(|()| head.observation());
        Ok(observation.map_or(Next::Gap, Next::Poll))
    }

    /// The number that the next poll will have.
    pub fn next_seq(&self) -> i64 {
        self.memory().open.next_seq()
    }

    pub async fn has_stored_from(&self, seq: i64) -> Result<bool> {
        let select = sql!("SELECT seq FROM frames WHERE cluster_id = ? AND seq >= ? LIMIT 1", self.cluster_id, seq);
        Ok(self.store.readers.session().await?.number(select).await?.is_some())
    }

    /// Frees the heads that another replica has sealed.
    pub async fn drop_sealed_heads(&self) -> Result<()> {
        if !self.memory().closed.is_empty() {
            let unsealed_from = self.seq_after_sealed().await?;
            self.memory().closed.retain(|head| head.first_seq >= unsealed_from);
        }
        Ok(())
    }

    /// Shows `visit` the head after each frame. A damaged frame costs the rest of its segment, and is logged.
    pub(crate) async fn load_frames(&self, mut visit: impl FnMut(i64, &Head) -> Result<()>) -> Result<()> {
        let (mut heads, mut next_seq) = (VecDeque::<Head>::new(), 0);
        while let frames = self.frames_from(next_seq, FRAMES_AT_ONCE).await?
            && !frames.is_empty()
        {
            for (seq, first_seq, body) in frames {
                next_seq = seq + 1;
                if heads.back().is_none_or(|head| head.first_seq != first_seq) {
                    heads.push_back(Head::new(first_seq));
                }
                let Some(head) = heads.back_mut().filter(|head| head.next_seq() == seq) else { continue };
                if let Err(error) =
                    blob::decode(&body).and_then(|frame| head.apply(&frame)).and_then(|()| visit(seq, head))
                {
                    let cluster = self.cluster_id;
                    crate::damage::report(
                        format_args!("history of cluster {cluster} from poll {seq} to the end of its segment"),
                        &error,
                    );
                }
            }
        }
        let next_seq = next_seq.max(self.seq_after_sealed().await?);
        let open = heads.pop_back_if(|head| head.next_seq() == next_seq).unwrap_or_else(|| Head::new(next_seq));
        *self.memory() = Memory::new(open, heads.into_iter().map(Arc::new).collect());
        Ok(())
    }

    async fn frames_from(&self, seq: i64, limit: i64) -> Result<Vec<StoredFrame>> {
        let select = "SELECT seq, first_seq, body FROM frames WHERE cluster_id = ? AND seq >= ? ORDER BY seq LIMIT ?";
        self.store.readers.session().await?.all(sql!(select, self.cluster_id, seq, limit)).await
    }

    /// The judge, and the first poll that it has not seen. Without one, the frames alone must do.
    async fn checkpoint(&self) -> Result<(i64, Judge)> {
        let select = sql!("SELECT seq, body FROM checkpoints WHERE cluster_id = ?", self.cluster_id);
        let Some((seq, body)) = self.store.readers.session().await?.all::<(i64, Vec<u8>)>(select).await?.pop() else {
            return Ok(Default::default());
        };
        let decoded = blob::decode::<u32>(&body).and_then(|version| match version {
            CHECKPOINT_VERSION => blob::decode::<(u32, Judge)>(&body),
            _ => Err(Error::Damaged("the checkpoint has an unknown version")),
        });
        let usable =
            decoded.inspect_err(|error| tracing::warn!("verdicts start afresh from the unsealed polls: {error}"));
        Ok(usable.map_or_else(|_| (0, Judge::having_forgotten()), |(_, judge)| (seq, judge)))
    }

    async fn seq_after_sealed(&self) -> Result<i64> {
        let select = "SELECT first_seq + polls FROM segments \
            WHERE cluster_id = ? AND first_seq >= 0 AND times IS NOT NULL ORDER BY first_seq DESC LIMIT 1";
        Ok(self.store.readers.session().await?.number(sql!(select, self.cluster_id)).await?.unwrap_or(0))
    }
}
