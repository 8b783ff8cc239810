//! What is known of one cluster now, and whether it can be called current.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tidemark_core::access::Openness;
use tidemark_core::views::ClusterView;
use tidemark_core::{Filter, Pattern, Rules, Snapshot, Staleness, stale_after};
use tidemark_kafka::{CommitLog, Connection};
use tidemark_store::Archive;
use tidemark_types::words::count;
use tidemark_types::{ApiError, Cluster, ErrorCode, LastPoll, Millis, Name, PollCounts};
use tokio::sync::watch;

use crate::lock;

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
    pub last_poll: Option<LastPoll>,
    pub usual_poll: Millis,
    pub saved: bool,
    pub save_error: Option<String>,
    pub upkeep_error: Option<String>,
    pub skipped_records: u64,
    pub counts: PollCounts,
    /// Sparklines that were asked for since this poll, so that many viewers cost as little as one.
    pub trends: Arc<Mutex<HashMap<Name, Vec<Option<i64>>>>>,
}

/// A snapshot to answer from.
pub struct Current {
    pub snapshot: Arc<Snapshot>,
    pub staleness: Option<Staleness>,
}

impl Watched {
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
        let state = self.state();
        let staleness = self.staleness(&state, now);
        let snapshot = state.snapshot.ok_or_else(|| {
            let cause = staleness.as_ref().map_or("", |staleness| &staleness.cause);
            ApiError::new(ErrorCode::Unavailable, format!("cluster `{}` has not been read: {cause}", self.name))
        })?;
        Ok(Current { snapshot, staleness })
    }

    fn staleness(&self, state: &State, now: Millis) -> Option<Staleness> {
        let as_of = state.snapshot.as_ref().map(|snapshot| snapshot.observation.at);
        let cause = match &state.last_poll {
            None => "its first poll since Tidemark started has not ended",
            Some(LastPoll { error: Some(error), .. }) => error,
            Some(_) if as_of.is_some_and(|as_of| now - as_of <= stale_after(self.refresh, state.usual_poll)) => {
                return None;
            }
            Some(_) => "the cluster is slow to answer, and the last poll is too old",
        };
        Some(Staleness { as_of, cause: cause.into() })
    }

    pub fn view(&self, now: Millis) -> ClusterView {
        let state = self.state();
        let cause = self.staleness(&state, now).map(|staleness| staleness.cause);
        ClusterView { snapshot: state.snapshot.clone(), cause, health: self.health_in(state, now) }
    }

    pub fn health(&self, now: Millis) -> Cluster {
        self.health_in(self.state(), now)
    }

    fn health_in(&self, state: State, now: Millis) -> Cluster {
        let observation = state.snapshot.as_ref().map(|snapshot| &snapshot.observation);
        Cluster {
            name: self.name.clone(),
            stale: self.staleness(&state, now).is_some(),
            as_of: observation.map(|observation| observation.at),
            refresh_ms: self.refresh,
            stale_after_ms: stale_after(self.refresh, state.usual_poll),
            saved: state.saved,
            notices: observation
                .iter()
                .flat_map(|observation| observation.cluster.notices.clone())
                .chain(own_notices())
                .collect(),
            skipped_records: state.skipped_records,
            counts: state.counts,
            store_error: state.save_error.or(state.upkeep_error),
            last_poll: state.last_poll,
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
