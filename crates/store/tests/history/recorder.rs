//! Writes polls into a store as the engine does, and keeps the snapshots to compare with.

use std::collections::BTreeSet;

use tempfile::TempDir;
use tidemark_core::history::point_from_lag;
use tidemark_core::{Judge, JudgeRules, Observation, PackedGroup, Snapshot, events_between};
use tidemark_store::{ChartScope, Checkpoint, ClusterHistory, Location, Store, StoreOptions};
use tidemark_testkit::{Database, DatabaseKind};
use tidemark_types::{DAY, History, MINUTE, Millis, Point, Totals};

use crate::fake_cluster::FakeCluster;

pub const STARTED_AT: Millis = 20_000 * DAY + 17 * MINUTE;

/// Loads the history and judges the polls since its checkpoint again. Returns the judge and the last snapshot.
pub async fn restore(history: &ClusterHistory) -> (Judge, Option<Snapshot>) {
    let (from_seq, Checkpoint { mut judge, firing_groups }) = history.read_checkpoint().await.unwrap();
    let mut last = None;
    let judge_again =
        |observation| last = Some(judge.step(observation, &JudgeRules::default(), last.as_ref(), &firing_groups));
    history.load(from_seq, judge_again).await.unwrap();
    (judge, last)
}

/// The state of the process that polls a cluster.
pub struct Writer {
    pub store: Store,
    pub history: ClusterHistory,
    pub judge: Judge,
    pub last: Option<Snapshot>,
}

pub struct Recorder {
    pub writer: Writer,
    /// The snapshot of every poll, as it was shown live.
    pub shown: Vec<Snapshot>,
    pub now: Millis,
    pub refresh: Millis,
    pub database: Database,
    retain: Millis,
    cluster: FakeCluster,
    pub folder: TempDir,
}

impl Writer {
    pub async fn open(location: &Location, retain: Millis) -> Self {
        let store = Store::open(location, StoreOptions { retain, ..StoreOptions::default() }).await.unwrap();
        let history = store.cluster_history("default").await.unwrap();
        let (judge, last) = restore(&history).await;
        history.set_fence(Some(store.force_acquire_lease(history.cluster_id).await.unwrap()));
        Self { store, history, judge, last }
    }
}

impl Recorder {
    pub async fn new(server: Option<DatabaseKind>, seed: u64, refresh: Millis, retain: Millis) -> Self {
        let folder = TempDir::new().unwrap();
        let database = server.map_or_else(|| Database::in_file(folder.path().join("db")), DatabaseKind::new_database);
        let writer = Writer::open(&database.address.parse().unwrap(), retain).await;
        Self {
            writer,
            shown: Vec::new(),
            now: STARTED_AT,
            refresh,
            database,
            retain,
            cluster: FakeCluster::new(seed),
            folder,
        }
    }

    pub fn location(&self) -> Location {
        self.database.address.parse().unwrap()
    }

    /// Drops everything in memory, and opens the database again.
    pub async fn restart(self) -> Self {
        let location = self.location();
        self.writer.store.close().await;
        drop(self.writer);
        Self { writer: Writer::open(&location, self.retain).await, ..self }
    }

    pub fn append(&mut self) {
        let observation = self.cluster.poll(self.now + self.refresh, self.refresh);
        self.append_observation(observation);
    }

    pub fn append_observation(&mut self, observation: Observation) {
        self.now = observation.at;
        let firing_groups = BTreeSet::new();
        let Writer { history, judge, last, .. } = &mut self.writer;
        let checkpoint = history.checkpoint_if_due(judge, &firing_groups, self.now).unwrap();
        let snapshot = judge.step(observation, &JudgeRules::default(), last.as_ref(), &firing_groups);
        history
            .append(&snapshot, last.iter().flat_map(|last| events_between(last, &snapshot)).collect(), checkpoint)
            .unwrap();
        self.shown.push(last.insert(snapshot).clone());
    }

    pub async fn record(&mut self, polls: usize) {
        for _ in 0..polls {
            self.append();
            self.writer.history.save().await.unwrap();
            self.writer.history.maintain(self.now).await.unwrap();
        }
    }

    pub async fn history(&self, scope: &ChartScope, from: Millis, to: Millis, max_points: usize) -> History {
        self.writer.history.read_chart(scope, from, to, max_points, self.now).await.unwrap().unwrap()
    }

    pub async fn full_history(&self, scope: &ChartScope) -> History {
        self.history(scope, 0, self.now, usize::MAX / 2).await
    }

    /// The samples that were shown live, computed without the store.
    pub fn expected(&self, scope: &ChartScope) -> Vec<Point> {
        let with_times = |point: Point| {
            let (lag_at, time_lag_at) = (point.lag.and(Some(point.at)), point.time_lag_ms.and(Some(point.at)));
            Point { lag_min_at: lag_at, lag_max_at: lag_at, time_lag_at, ..point }
        };
        self.shown.iter().filter_map(|snapshot| expected_point(snapshot, scope)).map(with_times).collect()
    }

    /// Asserts that the store has every sample that was shown, unchanged.
    pub async fn assert_nothing_lost(&self) {
        for scope in crate::charts::scopes() {
            assert_eq!(self.full_history(&scope).await.points, self.expected(&scope), "{scope:?}");
        }
    }
}

fn expected_point(snapshot: &Snapshot, scope: &ChartScope) -> Option<Point> {
    let at = snapshot.observation.at;
    let group = |name: &str| -> Option<&PackedGroup> {
        snapshot.groups.get(name).map(|group| &**group).filter(|group| !group.summary.stale)
    };
    let to_the_second = |time_lag: Option<Millis>| time_lag.map(|time_lag| time_lag / 1_000 * 1_000);
    let from_totals = |totals: Totals| {
        let Totals { committed, end, time_lag_ms, summed_partitions: partitions, .. } = totals;
        Some(Point {
            committed,
            end,
            time_lag_ms: to_the_second(time_lag_ms),
            partitions,
            ..point_from_lag(at, Some(totals.lag?))
        })
    };
    match scope {
        ChartScope::Group(name) => from_totals(group(name)?.summary.totals),
        ChartScope::Topic(name, topic) => {
            from_totals(group(name)?.topic_totals.iter().find(|totals| totals.topic == *topic)?.totals)
        }
        ChartScope::Partition(name, topic, number) => {
            let partition = group(name)?
                .partitions()
                .find(|partition| partition.topic == *topic && partition.partition == *number as i32)?;
            Some(Point {
                committed: partition.committed,
                end: Some(partition.end?),
                time_lag_ms: to_the_second(partition.time_lag_ms),
                partitions: 1,
                ..point_from_lag(at, partition.lag)
            })
        }
        ChartScope::Produced(topic) => {
            let partitions = &snapshot.observation.topics[topic].partitions;
            let end = partitions.iter().map(|partition| Some(partition.log.as_ref().ok()?.end)).sum::<Option<i64>>()?;
            Some(Point { end: Some(end), partitions: partitions.len() as u32, ..point_from_lag(at, None) })
        }
    }
}
