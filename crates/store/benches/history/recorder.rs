//! Writes polls into a store as the engine does.

use std::collections::BTreeSet;

use tidemark_core::{Judge, JudgeRules, Observation, Snapshot, events_between};
use tidemark_store::{Checkpoint, ClusterHistory, Location, Store, StoreOptions};
use tidemark_types::DAY;

use crate::Outcome;

pub struct Recorder {
    pub store: Store,
    pub history: ClusterHistory,
    judge: Judge,
    last: Option<Snapshot>,
}

impl Recorder {
    pub async fn open(location: &Location) -> Outcome<Self> {
        let store = Store::open(location, StoreOptions { retain: 31 * DAY, ..StoreOptions::default() }).await?;
        let history = store.cluster_history("default").await?;
        let (from_seq, Checkpoint { mut judge, firing_groups }) = history.read_checkpoint().await?;
        let mut last = None;
        let judge_again =
            |observation| last = Some(judge.step(observation, &JudgeRules::default(), last.as_ref(), &firing_groups));
        history.load(from_seq, judge_again).await?;
        history.set_fence(Some(store.force_acquire_lease(history.cluster_id).await?));
        Ok(Self { store, history, judge, last })
    }

    /// Adds the poll to memory, and does not save it.
    pub fn append(&mut self, observation: Observation) -> Outcome<()> {
        self.append_also_to(&[], observation)
    }

    /// Judges the poll once, and appends it to the other recorders too. Their judges do not change.
    pub fn append_also_to(&mut self, others: &[Recorder], observation: Observation) -> Outcome<()> {
        let firing_groups = BTreeSet::new();
        let archives = || [&self.history].into_iter().chain(others.iter().map(|other| &other.history));
        let checkpoints = Vec::from_iter(
            archives().map(|history| history.checkpoint_if_due(&self.judge, &firing_groups, observation.at)),
        );
        let snapshot = self.judge.step(observation, &JudgeRules::default(), self.last.as_ref(), &firing_groups);
        let events = self.last.as_ref().map_or(Vec::new(), |last| events_between(last, &snapshot));
        for (history, checkpoint) in archives().zip(checkpoints) {
            history.append(&snapshot, events.clone(), checkpoint?)?;
        }
        self.last = Some(snapshot);
        Ok(())
    }

    pub async fn save_and_seal(&self) -> Outcome<()> {
        self.history.save().await?;
        Ok(self.history.maintain(self.last.as_ref().map_or(0, |last| last.observation.at)).await?)
    }
}
