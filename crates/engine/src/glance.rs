//! A cluster's groups with no store and no server, for the command line.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::PackedGroup;
use tidemark_core::{Judge, Observation, Rules, Snapshot};
use tidemark_kafka::{Collector, CommitLog};
use tidemark_types::Group;

use crate::{ClusterSettings, now};

/// How long a first look waits for probes and for Kafka's internal topics.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct Glance {
    collector: Collector,
    commits: CommitLog,
    judge: Judge,
    rules: Rules,
    last: Option<Arc<Snapshot>>,
}

impl Glance {
    pub fn new(settings: ClusterSettings) -> Self {
        let commits = CommitLog::default();
        let collector = Collector::new(settings.collector, &commits, now);
        Self { collector, commits, judge: Judge::default(), rules: settings.rules, last: None }
    }

    /// The first look polls twice: the second poll has the age of each backlog, and confirms what one cannot.
    pub fn look(&mut self) -> Result<Arc<Snapshot>, String> {
        if self.last.is_none() {
            self.poll()?;
            self.collector.await_helpers(PATIENCE);
        }
        self.poll()
    }

    pub fn with_commit_times(&self, group: &PackedGroup) -> Group {
        let mut group = group.unpacked();
        self.commits.annotate(&mut group);
        group
    }

    fn poll(&mut self) -> Result<Arc<Snapshot>, String> {
        let nothing = Observation::default();
        let observation = self.collector.poll(self.last.as_ref().map_or(&nothing, |last| &last.observation))?;
        let snapshot = self.judge.step(observation, &self.rules, self.last.as_deref());
        self.collector.request_probes(&self.judge, &snapshot);
        Ok(self.last.insert(Arc::new(snapshot)).clone())
    }
}
