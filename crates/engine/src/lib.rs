//! Runs a collector for each cluster, and is the one service that every surface asks. Knows nothing of HTTP.
//!
//! No question waits for Kafka, changes aside: each is answered from the last published snapshot, or from the store.

mod alerts;
mod audit;
mod changes;
mod clock;
mod collect;
mod copies;
mod glance;
mod import;
mod leases;
mod marks;
mod people;
mod questions;
mod random;
mod settings;
mod start;
mod stored;
mod watched;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tidemark_core::alerts::Policy;
pub use tidemark_kafka::{
    Bootstrap, CollectorSettings, Connection, Finding, Profile, Security, Step, ZooKeeper, checkup, limit_arenas,
};
pub use tidemark_store::Location;
use tidemark_store::Store;
use tidemark_types::{ApiError, Cluster, ErrorCode, Team, bad_request};
use tokio::sync::watch;

use self::alerts::Alarms;
use self::audit::AuditLog;
pub use self::changes::{Desk, begun, restoring_from_database};
pub use self::clock::now;
pub use self::collect::look_once;
pub use self::copies::{back_up, copy_to_server};
pub use self::glance::Glance;
pub use self::import::{ImportProgress, import_history};
use self::leases::Leases;
pub use self::people::{AccessSettings, Credentials, Directory, Gate, TOKEN_PREFIX};
pub use self::questions::backtest_database;
pub use self::settings::{Alerting, ClusterSettings, Settings};
use self::watched::Watched;

/// How long a poll or a message waits for the store before it goes on unsaved.
const SAVE_DEADLINE: Duration = Duration::from_secs(2);

pub struct Engine {
    clusters: Vec<Arc<Watched>>,
    alarms: Arc<Alarms>,
    audit: AuditLog,
    leases: Arc<Leases>,
    has_sign_in: bool,
    backtesting: Arc<tokio::sync::Mutex<()>>,
    store: Store,
    polls: watch::Sender<()>,
}

/// The data behind these locks is whole after every statement, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    /// Puts changed teams, rules and receivers in force. Groups show their new teams from the next poll.
    pub fn adopt(&self, alerting: Alerting) {
        self.clusters.iter().for_each(|cluster| cluster.set_teams(alerting.policy.teams_in(&cluster.name)));
        self.alarms.adopt(alerting);
    }

    /// Has the Alerts page say why changed files are not in force.
    pub fn note_refusals(&self, refused_files: Vec<String>) {
        self.alarms.note_refusals(refused_files);
    }

    /// Closes the store, after the changes, sends and writes that are under way.
    pub async fn stop(&self) {
        for cluster in &self.clusters {
            std::mem::forget(cluster.changing.lock().await);
        }
        self.alarms.stop().await;
        self.leases.resign().await;
        self.store.close().await;
    }

    /// Changes each time that a poll of any cluster ends.
    pub fn polls(&self) -> watch::Receiver<()> {
        self.polls.subscribe()
    }

    pub fn clusters(&self) -> Vec<Cluster> {
        let mut clusters = Vec::from_iter(self.clusters.iter().map(|cluster| cluster.health(now())));
        clusters.iter_mut().for_each(|cluster| cluster.notices.extend(self.leases.notice()));
        clusters
    }

    /// Whether the store holds any imported history.
    pub async fn has_imported(&self) -> bool {
        self.store.has_imported().await.unwrap_or(false)
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.alarms.alerting().policy.clone()
    }

    pub fn teams(&self) -> Vec<Team> {
        self.policy().teams.iter().map(|team| team.team.clone()).collect()
    }

    fn check_team(&self, name: Option<&str>) -> Result<(), ApiError> {
        match name.filter(|name| self.teams().iter().all(|team| *team.name != **name)) {
            Some(name) => Err(ApiError::new(ErrorCode::NotFound, format!("there is no team `{name}`"))),
            None => Ok(()),
        }
    }

    /// The one that is named, or else all.
    fn chosen_clusters(&self, name: Option<&str>) -> Result<&[Arc<Watched>], ApiError> {
        if name.is_some() { self.cluster(name).map(std::slice::from_ref) } else { Ok(&self.clusters) }
    }

    /// How many groups are known to be in trouble now, dormant ones aside.
    pub fn troubled_groups(&self) -> usize {
        let current = self
            .clusters
            .iter()
            .filter_map(|cluster| cluster.current(now()).ok())
            .filter(|current| current.staleness.is_none());
        current
            .map(|current| current.snapshot.groups.values().filter(|group| group.summary.is_troubled()).count())
            .sum()
    }

    /// Ready once a poll has ended for a cluster of which there is something to show, be it only stored figures.
    pub fn is_ready(&self) -> bool {
        self.clusters
            .iter()
            .map(|cluster| cluster.state())
            .any(|state| state.report.last_poll.is_some() && state.snapshot.is_some())
    }

    fn cluster(&self, name: Option<&str>) -> Result<&Arc<Watched>, ApiError> {
        let names = || self.clusters.iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().join(", ");
        match (name, self.clusters.as_slice()) {
            (None, [only]) => Ok(only),
            (None, _) => Err(bad_request(format!("`cluster` is needed; the clusters are {}", names()))),
            (Some(name), all) => all.iter().find(|cluster| *cluster.name == *name).ok_or_else(|| {
                ApiError::new(
                    ErrorCode::NotFound,
                    format!("there is no cluster `{name}`; the clusters are {}", names()),
                )
            }),
        }
    }
}
