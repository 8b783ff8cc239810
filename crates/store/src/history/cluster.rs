//! One cluster's history: takes each poll into memory at once, and into the database as soon as it can.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tidemark_core::history::POLLS_IN_SEGMENT;
use tidemark_core::{Judge, Snapshot};
use tidemark_types::{Event, HOUR, Millis, SECOND};

use crate::error::{Error, Result};
use crate::format::blob;
use crate::format::frame::Poll;
use crate::head::Head;
use crate::sql::{Session, sql};
use crate::{Fence, Store, events};

/// A restart judges at most this many polls again.
const CHECKPOINT_EVERY: usize = 30;
/// While the database fails, this many closed heads wait in memory; older ones are lost.
const MAX_CLOSED: usize = 2;
/// Changes with the layout of `Judge`.
pub(crate) const CHECKPOINT_VERSION: u32 = 1;

pub struct Archive {
    pub(crate) store: Store,
    /// Also the duty of polling it.
    pub cluster_id: i64,
    memory: Mutex<Memory>,
    saving: tokio::sync::Mutex<()>,
    /// Held while sealing and expiring; holds when history was last expired.
    maintaining: tokio::sync::Mutex<Option<Millis>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub open: Head,
    /// Oldest first.
    pub closed: VecDeque<Arc<Head>>,
    /// With none, it only reads what another replica writes.
    fence: Option<Fence>,
    unsaved: VecDeque<Arc<UnsavedFrame>>,
    unsaved_checkpoint: Option<Arc<(i64, Checkpoint)>>,
    /// The last poll, unless polling has had a break since.
    unbroken_until: Option<Millis>,
}

struct UnsavedFrame {
    seq: i64,
    first_seq: i64,
    body: Vec<u8>,
    events: Vec<Event>,
}

/// The judge as it stood before a poll.
pub struct Checkpoint(Vec<u8>);

impl Memory {
    pub fn new(open: Head, closed: VecDeque<Arc<Head>>) -> Self {
        Self { open, closed, ..Self::default() }
    }

    pub fn heads(&self) -> impl Iterator<Item = &Head> {
        self.closed.iter().map(Arc::as_ref).chain([&self.open])
    }

    pub fn close_head(&mut self) {
        let next = Head::new(self.open.next_seq());
        let mut full = std::mem::replace(&mut self.open, next);
        full.close();
        self.closed.push_back(Arc::new(full));
        if let Some(lost) = self.closed.len().checked_sub(MAX_CLOSED + 1).and_then(|_| self.closed.pop_front()) {
            self.unsaved.retain(|frame| frame.first_seq != lost.first_seq);
        }
    }
}

impl Archive {
    pub(crate) fn new(store: Store, cluster_id: i64) -> Self {
        Self {
            store,
            cluster_id,
            memory: Mutex::default(),
            saving: Default::default(),
            maintaining: Default::default(),
        }
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Memory must hold all that is stored.
    pub fn write_under(&self, fence: Option<Fence>) {
        self.memory().fence = fence;
    }

    /// Segments are short where retention is, since history expires a segment at a time.
    fn segment_span(&self) -> Millis {
        (self.store.retain / 4).clamp(SECOND, HOUR)
    }

    fn begins_segment(&self, head: &Head, at: Millis) -> bool {
        let span = self.segment_span();
        head.polls.len() >= POLLS_IN_SEGMENT
            || head.polls.first().is_some_and(|first| first.at.div_euclid(span) != at.div_euclid(span))
    }

    /// Call before judging the poll of `at`, and give the result to `append`.
    pub fn checkpoint_if_due(&self, judge: &Judge, at: Millis) -> Result<Option<Checkpoint>> {
        let due = {
            let head = &self.memory().open;
            self.begins_segment(head, at) || head.polls.len().is_multiple_of(CHECKPOINT_EVERY)
        };
        due.then(|| blob::encode_large(&(CHECKPOINT_VERSION, judge)).map(Checkpoint)).transpose()
    }

    /// Makes the poll part of history, and queues it for `save`.
    pub fn append(&self, snapshot: &Snapshot, events: Vec<Event>, checkpoint: Option<Checkpoint>) -> Result<()> {
        let observation = &snapshot.observation;
        let mut memory = self.memory();
        if self.begins_segment(&memory.open, observation.at) {
            memory.close_head();
        }
        let follows = memory.unbroken_until.take().filter(|last| observation.at - last <= observation.watch_limit());
        let frame = memory.open.frame_to(snapshot, Poll { at: observation.at, follows })?;
        let (seq, first_seq, body) = (memory.open.next_seq(), memory.open.first_seq, blob::encode_large(&frame)?);
        memory.open.apply(&frame)?;
        memory.unsaved.push_back(Arc::new(UnsavedFrame { seq, first_seq, body, events }));
        if let Some(checkpoint) = checkpoint {
            memory.unsaved_checkpoint = Some(Arc::new((seq, checkpoint)));
        }
        memory.unbroken_until = Some(observation.at);
        Ok(())
    }

    /// The poll before the last one, unless polling had a break between them.
    pub fn last_follows(&self) -> Option<Millis> {
        self.memory().open.polls.last()?.follows
    }

    /// Notes a poll that failed, so that charts show a gap.
    pub fn note_break(&self) {
        self.memory().unbroken_until = None;
    }

    /// Commits every queued poll in one transaction. After a failure they stay queued.
    pub async fn save(&self) -> Result<()> {
        let _alone = self.saving.lock().await;
        let (fence, frames, checkpoint) = {
            let memory = self.memory();
            (memory.fence, memory.unsaved.clone(), memory.unsaved_checkpoint.clone())
        };
        let Some(last_seq) = frames.back().map(|frame| frame.seq) else { return Ok(()) };
        let fence = fence.ok_or(if self.store.is_away() { Error::Away } else { Error::HolderSilent })?;
        let mut transaction = self.store.transaction_under(fence).await?;
        // A commit may have succeeded although its answer was lost.
        let select = sql!("SELECT seq FROM frames WHERE cluster_id = ? ORDER BY seq DESC LIMIT 1", self.cluster_id);
        let stored = transaction.number(select).await?;
        for frame in frames.iter().filter(|frame| Some(frame.seq) > stored) {
            self.insert_frame(&mut transaction, frame, fence).await?;
        }
        if let Some((seq, checkpoint)) = checkpoint.as_deref() {
            self.replace_checkpoint(&mut transaction, *seq, checkpoint).await?;
        }
        transaction.commit().await?;
        let mut memory = self.memory();
        memory.unsaved.retain(|frame| frame.seq > last_seq);
        memory.unsaved_checkpoint.take_if(|checkpoint| checkpoint.0 <= last_seq);
        Ok(())
    }

    async fn insert_frame(&self, database: &mut Session, frame: &UnsavedFrame, fence: Fence) -> Result<()> {
        let insert = "INSERT INTO frames (cluster_id, seq, first_seq, epoch, body) VALUES (?, ?, ?, ?, ?)";
        database.run(sql!(insert, self.cluster_id, frame.seq, frame.first_seq, fence.epoch, &frame.body[..])).await?;
        events::insert(database, self.cluster_id, &frame.events).await
    }

    async fn replace_checkpoint(&self, database: &mut Session, seq: i64, checkpoint: &Checkpoint) -> Result<()> {
        database.run(sql!("DELETE FROM checkpoints WHERE cluster_id = ?", self.cluster_id)).await?;
        let insert = "INSERT INTO checkpoints (cluster_id, seq, body) VALUES (?, ?, ?)";
        database.run(sql!(insert, self.cluster_id, seq, &checkpoint.0[..])).await.map(drop)
    }

    /// Expires old history and seals closed heads. Returns at once if that is already under way.
    pub async fn maintain(&self, now: Millis) -> Result<()> {
        let Ok(mut expired_at) = self.maintaining.try_lock() else { return Ok(()) };
        let Some(fence) = self.memory().fence else { return Ok(()) };
        // First, because on a full disk this is what makes room.
        if expired_at.is_none_or(|at| (now - at).abs() >= self.segment_span() / 2) {
            self.expire(now).await?;
            *expired_at = Some(now);
        }
        while let Some(head) = self.next_to_seal() {
            self.seal(head.clone(), fence).await?;
            self.memory().closed.retain(|closed| closed.first_seq != head.first_seq);
            self.release_free_pages().await?;
        }
        Ok(())
    }

    /// Sealing deletes a head's frames, so none may still be on its way.
    fn next_to_seal(&self) -> Option<Arc<Head>> {
        let memory = self.memory();
        memory
            .closed
            .front()
            .filter(|head| memory.unsaved.iter().all(|frame| frame.first_seq != head.first_seq))
            .cloned()
    }
}
