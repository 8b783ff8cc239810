//! Takes polls into a store the way the collector does.

use tidemark_core::{Judge, Observation, Rules, Snapshot, events_between};
use tidemark_store::{Archive, Location, Restored, Store, Terms};
use tidemark_types::DAY;

use crate::Outcome;

pub struct Recorder {
    pub store: Store,
    pub archive: Archive,
    judge: Judge,
    last: Option<Snapshot>,
}

impl Recorder {
    pub async fn open(location: &Location) -> Outcome<Self> {
        let store = Store::open(location, Terms { retain: 31 * DAY, ..Terms::default() }).await?;
        let archive = store.archive("default").await?;
        let Restored { judge, snapshot: last } = archive.restore(&Rules::default()).await?;
        archive.write_under(Some(store.seize(archive.cluster_id).await?));
        Ok(Self { store, archive, judge, last })
    }

    /// Into memory.
    pub fn append(&mut self, observation: Observation) -> Outcome<()> {
        self.append_also_to(&[], observation)
    }

    /// The others' judges are left as they are.
    pub fn append_also_to(&mut self, others: &[Recorder], observation: Observation) -> Outcome<()> {
        let archives = || [&self.archive].into_iter().chain(others.iter().map(|other| &other.archive));
        let checkpoints =
            Vec::from_iter(archives().map(|archive| archive.checkpoint_if_due(&self.judge, observation.at)));
        let snapshot = self.judge.step(observation, &Rules::default(), self.last.as_ref());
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
