//! Writes polls into a store as the engine does.

use std::collections::BTreeSet;

use tidemark_core::{Judge, Observation, Rules, Snapshot, events_between};
use tidemark_store::{Checkpoint, ClusterHistory, Location, Store, StoreOptions};
use tidemark_types::DAY;

use crate::Outcome;

pub struct Recorder {
    pub store: Store,
    pub archive: ClusterHistory,
    judge: Judge,
    last: Option<Snapshot>,
}

impl Recorder {
    pub async fn open(location: &Location) -> Outcome<Self> {
        let store = Store::open(location, StoreOptions { retain: 31 * DAY, ..StoreOptions::default() }).await?;
        let archive = store.cluster_history("default").await?;
        let (from_seq, Checkpoint { mut judge, firing_groups }) = archive.read_checkpoint().await?;
        let mut last = None;
        let judge_again =
            |observation| last = Some(judge.step(observation, &Rules::default(), last.as_ref(), &firing_groups));
        archive.load(from_seq, judge_again).await?;
        archive.set_fence(Some(store.force_acquire_lease(archive.cluster_id).await?));
        Ok(Self { store, archive, judge, last })
    }

    /// Adds the poll to memory, and does not save it.
    pub fn append(&mut self, observation: Observation) -> Outcome<()> {
        self.append_also_to(&[], observation)
    }

    /// Judges the poll once, and appends it to the other recorders too. Their judges do not change.
    pub fn append_also_to(&mut self, others: &[Recorder], observation: Observation) -> Outcome<()> {
        let firing_groups = BTreeSet::new();
        let archives = || [&self.archive].into_iter().chain(others.iter().map(|other| &other.archive));
        let checkpoints = Vec::from_iter(
            archives().map(|archive| archive.checkpoint_if_due(&self.judge, &firing_groups, observation.at)),
        );
        let snapshot = self.judge.step(observation, &Rules::default(), self.last.as_ref(), &firing_groups);
        let events = self.last.as_ref().map_or(Vec::new(), |last| events_between(last, &snapshot));
        for (archive, checkpoint) in archives().zip(checkpoints) {
            archive.append(&snapshot, events.clone(), checkpoint?)?;
        }
        self.last = Some(snapshot);
        Ok(())
    }

    pub async fn save_and_seal(&self) -> Outcome<()> {
        self.archive.save().await?;
        Ok(self.archive.maintain(self.last.as_ref().map_or(0, |last| last.observation.at)).await?)
    }
}
