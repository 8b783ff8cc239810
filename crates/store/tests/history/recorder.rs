//! Takes polls into a store as the collector does, and remembers what it was given.

use tempfile::TempDir;
use tidemark_core::history::sample;
use tidemark_core::{Judge, PackedGroup, Rules, Snapshot, events_between};
use tidemark_store::{Archive, Location, Restored, Scope, Store, Terms};
use tidemark_testkit::{Database, Make};
use tidemark_types::{DAY, History, MINUTE, Millis, Point, Totals};

use crate::world::World;

pub const BEGAN: Millis = 20_000 * DAY + 17 * MINUTE;

/// A cluster's writer.
pub struct Writer {
    pub store: Store,
    pub archive: Archive,
    pub judge: Judge,
    pub last: Option<Snapshot>,
}

pub struct Recorder {
    pub writer: Writer,
    pub shown: Vec<Snapshot>,
    pub now: Millis,
    pub refresh: Millis,
    pub database: Database,
    retain: Millis,
    world: World,
    pub folder: TempDir,
}

impl Writer {
    pub async fn open(location: &Location, retain: Millis) -> Self {
        let store = Store::open(location, Terms { retain, ..Terms::default() }).await.unwrap();
        let archive = store.archive("default").await.unwrap();
        let Restored { judge, snapshot: last } = archive.restore(&Rules::default()).await.unwrap();
        archive.write_under(Some(store.seize(archive.cluster_id).await.unwrap()));
        Self { store, archive, judge, last }
    }
}

impl Recorder {
    pub async fn new(server: Option<Make>, seed: u64, refresh: Millis, retain: Millis) -> Self {
        let folder = TempDir::new().unwrap();
        let database = server.map_or_else(|| Database::in_file(folder.path().join("db")), Make::new_database);
        let writer = Writer::open(&database.address.parse().unwrap(), retain).await;
        Self { writer, shown: Vec::new(), now: BEGAN, refresh, database, retain, world: World::new(seed), folder }
    }

    pub fn location(&self) -> Location {
        self.database.address.parse().unwrap()
    }

    /// Forgets all that is in memory.
    pub async fn restart(self) -> Self {
        let location = self.location();
        self.writer.store.close().await;
        drop(self.writer);
        Self { writer: Writer::open(&location, self.retain).await, ..self }
    }

    pub fn append(&mut self) {
        self.now += self.refresh;
        let Writer { archive, judge, last, .. } = &mut self.writer;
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
            self.writer.archive.save().await.unwrap();
            self.writer.archive.maintain(self.now).await.unwrap();
        }
    }

    pub async fn history(&self, scope: &Scope, from: Millis, to: Millis, cap: usize) -> History {
        self.writer.archive.history(scope, from, to, cap, self.now).await.unwrap().unwrap()
    }

    pub async fn all_of(&self, scope: &Scope) -> History {
        self.history(scope, 0, self.now, usize::MAX / 2).await
    }

    /// The samples that were shown live, worked out without the store.
    pub fn expected(&self, scope: &Scope) -> Vec<Point> {
        self.shown.iter().filter_map(|snapshot| expected_point(snapshot, scope)).collect()
    }

    /// That it holds, unchanged, all that was shown.
    pub async fn assert_whole(&self) {
        for scope in crate::charts::scopes() {
            assert_eq!(self.all_of(&scope).await.points, self.expected(&scope), "{scope:?}");
        }
    }
}

fn expected_point(snapshot: &Snapshot, scope: &Scope) -> Option<Point> {
    let at = snapshot.observation.at;
    let group = |name: &str| -> Option<&PackedGroup> {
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
                group(name)?.partitions().find(|seen| seen.topic == *topic && seen.partition == *number as i32)?;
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
