//! One cluster's thread. It polls the cluster while it holds its lease, and otherwise mirrors whoever does.

mod mirror;
mod poll;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tidemark_core::{Judge, Observation, Snapshot};
use tidemark_kafka::{Collector, CollectorSettings, CommitLog};
use tidemark_store::{Error, Fence, Store};
use tidemark_types::Millis;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::alerts::Alarms;
use crate::leases::Leases;
use crate::now;
use crate::watched::Watched;

/// Leases and frames are looked at four times a poll, and at least this often.
const LONGEST_NAP: Duration = Duration::from_secs(1);

/// What every cluster's thread has in common.
#[derive(Clone)]
pub struct Common {
    pub store: Store,
    pub leases: Arc<Leases>,
    pub alarms: Arc<Alarms>,
    pub polls: watch::Sender<()>,
    pub runtime: Handle,
}

/// How memory stands to the store, which matters to a replica that does not hold the cluster.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    InStep,
    /// It polls for itself until the store has a poll of this number.
    StandingIn(i64),
    /// Memory may hold polls that the store never will.
    Strayed,
}

struct Loop {
    cluster: Arc<Watched>,
    common: Common,
    collector: Collector,
    judge: Judge,
    /// What the judge saw last.
    last: Option<Arc<Snapshot>>,
    /// The lease under which it polls.
    tenure: Option<Fence>,
    course: Course,
    due: Instant,
    durations: VecDeque<Millis>,
}

pub fn start(cluster: Arc<Watched>, settings: CollectorSettings, judge: Judge, common: Common) -> Result<(), String> {
    let polling = Loop {
        collector: Collector::new(settings, &cluster.commits, now),
        last: cluster.state().snapshot,
        cluster,
        common,
        judge,
        tenure: None,
        course: Course::InStep,
        due: Instant::now(),
        durations: VecDeque::new(),
    };
    let thread = std::thread::Builder::new().name("collector".to_owned());
    thread.spawn(move || polling.run()).map(drop).map_err(|error| format!("cannot start a collector: {error}"))
}

/// One poll, with no store and no history.
pub fn look_once(settings: CollectorSettings) -> Result<Observation, String> {
    Collector::new(settings, &CommitLog::default(), now).poll(&Observation::default())
}

impl Loop {
    fn run(mut self) {
        let mut is_failing = false;
        loop {
            let outcome = self.turn();
            if let Some(error) = outcome.as_ref().err().filter(|_| !is_failing) {
                tracing::error!("cluster `{}` cannot be read from the database: {error}", self.cluster.name);
            }
            is_failing = outcome.is_err();
            let mut nap = (self.refresh() / 4).min(LONGEST_NAP);
            if self.tenure.is_some() || self.must_stand_in() {
                self.poll_if_due();
                nap = nap.min(self.due.saturating_duration_since(Instant::now()));
            }
            std::thread::sleep(nap);
        }
    }

    fn refresh(&self) -> Duration {
        Duration::from_millis(self.cluster.refresh.unsigned_abs())
    }

    fn poll_if_due(&mut self) {
        if Instant::now() >= self.due {
            if self.course == Course::InStep {
                self.course = Course::StandingIn(self.cluster.archive.next_seq());
            }
            self.poll_on_schedule();
        }
    }

    /// Takes the cluster over or lets it go, as the leases say, and mirrors it while it is another's.
    fn turn(&mut self) -> Result<(), Error> {
        let fence = self.common.leases.fence(self.cluster.archive.cluster_id);
        if fence.is_some() && fence == self.tenure {
            return Ok(());
        }
        if self.tenure.take().is_some() {
            self.cluster.archive.write_under(None);
            tracing::info!("cluster `{}` goes to another replica", self.cluster.name);
        }
        if fence.is_some() && self.course != Course::InStep {
            self.course = Course::Strayed;
        }
        if self.common.store.is_shared() {
            self.mirror()?;
        }
        fence.into_iter().for_each(|fence| self.take_over(fence));
        Ok(())
    }

    fn take_over(&mut self, fence: Fence) {
        self.last.iter().for_each(|last| crate::clock::keep_after(last.observation.at));
        self.cluster.archive.write_under(Some(fence));
        (self.tenure, self.course, self.due) = (Some(fence), Course::Strayed, Instant::now());
        if self.common.store.is_shared() {
            tracing::info!("this replica polls cluster `{}`", self.cluster.name);
        }
    }

    /// Alerts come first, so that current figures prove that they were judged.
    fn alert_on(&mut self, snapshot: &Snapshot) {
        self.judge.alerting =
            self.common.alarms.evaluate(&self.cluster.name, snapshot, self.cluster.archive.last_follows());
    }
}
