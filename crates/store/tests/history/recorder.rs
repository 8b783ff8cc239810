//! Takes polls into a store as the collector does, and remembers what it was given.

use std::path::PathBuf;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Executor, SqliteConnection};
use tempfile::TempDir;
use tidemark_core::history::sample;
use tidemark_core::{Rules, Snapshot, events_between};
use tidemark_store::{Restored, Scope, Store};
use tidemark_types::{DAY, Group, History, MINUTE, Millis, Point, Totals};

use crate::world::World;

pub const BEGAN: Millis = 20_000 * DAY + 17 * MINUTE;

pub struct Recorder {
    pub store: Store,
    pub restored: Restored,
    pub shown: Vec<Snapshot>,
    pub now: Millis,
    pub refresh: Millis,
    retain: Millis,
    world: World,
    pub folder: TempDir,
}

impl Recorder {
    pub async fn new(seed: u64, refresh: Millis, retain: Millis) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder.path().join("db"), retain).await.unwrap();
        let restored = store.restore("default", &Rules::default()).await.unwrap();
        Self { store, restored, shown: Vec::new(), now: BEGAN, refresh, retain, world: World::new(seed), folder }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("db")
    }

    /// Forgets all that is in memory.
    pub async fn restart(self) -> Self {
        let path = self.path();
        self.store.close().await;
        drop((self.store, self.restored));
        let store = Store::open(&path, self.retain).await.unwrap();
        Self { restored: store.restore("default", &Rules::default()).await.unwrap(), store, ..self }
    }

    pub fn append(&mut self) {
        self.now += self.refresh;
        let Restored { archive, judge, snapshot: last } = &mut self.restored;
        let checkpoint = archive.checkpoint_if_due(judge, self.now).unwrap();
        let snapshot = judge.step(self.world.poll(self.now, self.refresh), &Rules::default(), last.as_ref());
        archive
            .append(&snapshot, last.iter().flat_map(|last| events_between(last, &snapshot)).collect(), checkpoint)
            .unwrap();
        self.shown.push(last.insert(snapshot).clone());
    }

    pub async fn record(&mut self, polls: usize) {
        for _ in 0..polls {
            self.append();
            self.restored.archive.save().await.unwrap();
            self.restored.archive.maintain(self.now).await.unwrap();
        }
    }

    pub async fn history(&self, scope: &Scope, from: Millis, to: Millis, cap: usize) -> History {
        self.restored.archive.history(scope, from, to, cap, self.now).await.unwrap().unwrap()
    }

    pub async fn all_of(&self, scope: &Scope) -> History {
        self.history(scope, 0, self.now, usize::MAX / 2).await
    }

    /// The samples that were shown live, worked out without the store.
    pub fn expected(&self, scope: &Scope) -> Vec<Point> {
        self.shown.iter().filter_map(|snapshot| expected_point(snapshot, scope)).collect()
    }

    /// Another connection, to do what Tidemark never would.
    pub async fn meddler(&self) -> SqliteConnection {
        SqliteConnectOptions::new().filename(self.path()).connect().await.unwrap()
    }

    pub async fn meddle(&self, statement: &'static str) {
        self.meddler().await.execute(statement).await.unwrap();
    }
}

fn expected_point(snapshot: &Snapshot, scope: &Scope) -> Option<Point> {
    let at = snapshot.observation.at;
    let group = |name: &str| -> Option<&Group> {
        snapshot.groups.get(name).map(|group| &**group).filter(|group| !group.summary.stale)
    };
    let to_the_second = |wait: Option<Millis>| wait.map(|wait| wait / 1_000 * 1_000);
    let of_totals = |totals: Totals| {
        let Totals { committed, end, time_lag_ms, summed_partitions: partitions, .. } = totals;
        Some(Point {
            committed,
            end,
            time_lag_ms: to_the_second(time_lag_ms),
            partitions,
            ..sample(at, Some(totals.lag?))
        })
    };
    match scope {
        Scope::Group(name) => of_totals(group(name)?.summary.totals),
        Scope::Topic(name, topic) => {
            of_totals(group(name)?.topic_totals.iter().find(|totals| totals.topic == *topic)?.totals)
        }
        Scope::Partition(name, topic, number) => {
            let seen =
                group(name)?.partitions.iter().find(|seen| seen.topic == *topic && seen.partition == *number as i32)?;
            Some(Point {
                committed: seen.committed,
                end: Some(seen.end?),
                time_lag_ms: to_the_second(seen.time_lag_ms),
                partitions: 1,
                ..sample(at, seen.lag)
            })
        }
        Scope::Produced(topic) => {
            let partitions = &snapshot.observation.topics[topic].partitions;
            let end = partitions.iter().map(|partition| Some(partition.log.as_ref().ok()?.end)).sum::<Option<i64>>()?;
            Some(Point { end: Some(end), partitions: partitions.len() as u32, ..sample(at, None) })
        }
    }
}
