//! What is known of one cluster now, and whether it can be called current.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tidemark_core::access::Openness;
use tidemark_core::views::ClusterView;
use tidemark_core::{Filter, Pattern, Rules, Snapshot, Staleness, stale_after};
use tidemark_kafka::{CommitLog, Connection};
use tidemark_store::Archive;
use tidemark_types::words::count;
use tidemark_types::{ApiError, Cluster, LastPoll, Millis, Name, PollCounts};
use tokio::sync::watch;

use crate::{ClusterSettings, lock};

pub struct Watched {
    pub name: Name,
    pub refresh: Millis,
    pub rules: Mutex<Arc<Rules>>,
    pub archive: Archive,
    pub commits: CommitLog,
    pub connection: Connection,
    pub included: Filter,
    pub openness: Openness,
    /// Held by a preview or a change, so that no two overlap.
    pub changing: tokio::sync::Mutex<()>,
    pub published: watch::Sender<State>,
}

#[derive(Clone, Default)]
pub struct State {
    /// The last good poll, which may be from before a restart.
    pub snapshot: Option<Arc<Snapshot>>,
    /// By this replica's clock, which may be behind that of the one that polled.
    shown_at: Millis,
    pub saved: bool,
    pub report: Report,
    /// These two are this process's own, so that they never fall.
    pub counts: PollCounts,
    pub skipped_records: u64,
    /// Sparklines that were asked for since this poll, so that many viewers cost as little as one.
    pub trends: Arc<Mutex<HashMap<Name, Vec<Option<i64>>>>>,
}

/// How polling goes. It is stored for the other replicas.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub last_poll: Option<LastPoll>,
    pub usual_poll: Millis,
    pub save_error: Option<String>,
    pub upkeep_error: Option<String>,
}

impl State {
    pub fn show(&mut self, snapshot: Arc<Snapshot>, saved: bool) {
        (self.snapshot, self.shown_at, self.saved, self.trends) = (Some(snapshot), crate::now(), saved, Arc::default());
    }
}

/// A snapshot to answer from.
pub struct Current {
    pub snapshot: Arc<Snapshot>,
    pub staleness: Option<Staleness>,
}

impl Watched {
    pub fn new(settings: &ClusterSettings, archive: Archive, last: Option<Snapshot>) -> Self {
        Self {
            name: settings.name.clone(),
            refresh: settings.collector.refresh.as_millis() as Millis,
            rules: Mutex::new(Arc::new(settings.rules.clone())),
            archive,
            commits: CommitLog::default(),
            connection: settings.collector.connection.clone(),
            included: settings.collector.groups.clone(),
            openness: settings.openness,
            changing: Default::default(),
            published: watch::Sender::new(State {
                snapshot: last.map(Arc::new),
                shown_at: crate::now(),
                saved: true,
                ..State::default()
            }),
        }
    }

    pub fn rules(&self) -> Arc<Rules> {
        lock(&self.rules).clone()
    }

    pub fn set_teams(&self, teams: Vec<(Name, Vec<Pattern>)>) {
        Arc::make_mut(&mut lock(&self.rules)).teams = teams;
    }

    pub fn state(&self) -> State {
        self.published.borrow().clone()
    }

    /// That of the cluster whose figures are on show.
    pub fn id(&self) -> Option<String> {
        Some(self.state().snapshot?.observation.cluster.id.as_deref()?.to_owned())
    }

    pub fn current(&self, now: Millis) -> Result<Current, ApiError> {
        let view = self.view(now);
        let snapshot = view.last_known()?.clone();
        Ok(Current {
            staleness: view.cause.map(|cause| Staleness { as_of: Some(snapshot.observation.at), cause }),
            snapshot,
        })
    }

    fn cause_of_staleness(&self, state: &State, now: Millis) -> Option<Name> {
        let as_of = state.snapshot.as_ref().map(|snapshot| snapshot.observation.at);
        let cause = match &state.report.last_poll {
            None => "its first poll since Tidemark started has not ended",
            Some(LastPoll { error: Some(error), .. }) => error,
            Some(_)
                if as_of.is_some_and(|as_of| {
                    now - as_of.min(state.shown_at) <= stale_after(self.refresh, state.report.usual_poll)
                }) =>
            {
                return None;
            }
            Some(_) => "the cluster is slow to answer, and the last poll is too old",
        };
        Some(cause.into())
    }

    pub fn view(&self, now: Millis) -> ClusterView {
        let state = self.state();
        let cause = self.cause_of_staleness(&state, now);
        ClusterView { snapshot: state.snapshot.clone(), health: self.health_in(state, cause.is_some()), cause }
    }

    pub fn health(&self, now: Millis) -> Cluster {
        self.view(now).health
    }

    fn health_in(&self, state: State, stale: bool) -> Cluster {
        let observation = state.snapshot.as_ref().map(|snapshot| &snapshot.observation);
        Cluster {
            name: self.name.clone(),
            stale,
            as_of: observation.map(|observation| observation.at),
            refresh_ms: self.refresh,
            stale_after_ms: stale_after(self.refresh, state.report.usual_poll),
            saved: state.saved,
            notices: observation
                .iter()
                .flat_map(|observation| observation.cluster.notices.clone())
                .chain(own_notices())
                .collect(),
            skipped_records: state.skipped_records,
            counts: state.counts,
            store_error: state.report.save_error.or(state.report.upkeep_error),
            last_poll: state.report.last_poll,
        }
    }
}

/// About Tidemark itself, and so the same for every cluster.
fn own_notices() -> impl Iterator<Item = Name> {
    let pieces = Some(tidemark_store::damaged_pieces()).filter(|pieces| *pieces > 0);
    let damage = pieces.map(|pieces| {
        format!("The database is damaged in {}, which show as gaps; the log names them.", count(pieces, "place")).into()
    });
    crate::clock::notice().into_iter().chain(damage)
}
