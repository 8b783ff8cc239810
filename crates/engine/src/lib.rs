//! Runs a collector for each cluster, and is the one service that every surface asks. Knows nothing of HTTP.
//!
//! No question waits for Kafka, changes aside: each is answered from the last published snapshot, or from the store.

mod alerts;
mod audit;
mod changes;
mod clock;
mod collect;
mod glance;
mod import;
mod marks;
mod people;
mod questions;
mod settings;
mod watched;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tidemark_core::PackedGroup;
use tidemark_core::alerts::Policy;
pub use tidemark_kafka::{
    Bootstrap, CollectorSettings, Connection, Finding, Profile, Security, Step, ZooKeeper, checkup,
};
use tidemark_store::{Shelf, Store};
use tidemark_types::{ApiError, Cluster, ErrorCode, Millis, Team};
use tokio::sync::watch;

use self::alerts::{Alarms, Books, Opening};
use self::audit::AuditLog;
use self::changes::Previews;
pub use self::changes::{Desk, begun, restoring_from_file};
pub use self::clock::now;
pub use self::collect::look_once;
pub use self::glance::Glance;
pub use self::import::{ImportProgress, import_history};
pub use self::people::{AccessSettings, Credentials, Directory, Gate, TOKEN_PREFIX};
pub use self::questions::backtest_file;
pub use self::settings::{Alerting, ClusterSettings, Settings};
use self::watched::Watched;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Open(#[from] tidemark_store::OpenError),
    #[error("cannot read the stored history: {0}{advice}", advice = tidemark_store::advice_on(&.0.to_string()))]
    Restore(#[from] tidemark_store::Error),
    #[error("{0}")]
    Collector(String),
}

pub struct Engine {
    clusters: Vec<Arc<Watched>>,
    alarms: Arc<Alarms>,
    audit: AuditLog,
    previews: Mutex<Previews>,
    has_sign_in: bool,
    backtesting: Arc<tokio::sync::Mutex<()>>,
    store: Store,
    polls: watch::Sender<()>,
}

/// Beside the collector that may be writing it.
pub async fn copy_database(from: &Path, to: &Path) -> Result<(), String> {
    let store = Store::open_to_read(from).await.map_err(|error| error.to_string())?;
    store.copy_to(to).await.map_err(|error| error.to_string())
}

/// The data behind these locks is whole after every statement, so a panic elsewhere need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    /// Opens the store and starts polling. It does not wait for any cluster.
    pub async fn start(settings: Settings) -> Result<Self, StartError> {
        if settings.clusters.is_empty() {
            return Err(StartError::Collector("there is no cluster to watch".to_owned()));
        }
        let store = Store::open(&settings.database, settings.retain).await?;
        let mut restored = Vec::new();
        for mut cluster in settings.clusters {
            cluster.rules.teams = settings.alerting.policy.teams_in(&cluster.name);
            restored.push((store.restore(&cluster.name, &cluster.rules).await?, cluster));
        }
        restored
            .iter()
            .filter_map(|(restored, _)| restored.snapshot.as_ref())
            .for_each(|last| clock::keep_after(last.observation.at));
        let openings = restored.iter().map(|(restored, cluster)| Opening {
            cluster: &cluster.name,
            last: restored.snapshot.as_ref(),
            included: &cluster.collector.groups,
            refresh: cluster.collector.refresh.as_millis() as Millis,
        });
        let books = Books::open(&store, settings.alerting, &openings.collect::<Vec<_>>(), now()).await?;
        let (alarms, polls) = (Alarms::start(books, store.clone(), settings.public_url), watch::Sender::new(()));
        let clusters =
            restored.into_iter().map(|(restored, cluster)| collect::start(cluster, restored, &alarms, &polls));
        let clusters: Vec<_> = clusters.collect::<Result<_, _>>().map_err(StartError::Collector)?;
        alerts::keep_time(&alarms, &clusters);
        let has_sign_in = settings.access.sign_in || store.has_any(Shelf::Accounts).await?;
        Ok(Self {
            clusters,
            alarms,
            audit: AuditLog::new(store.clone()),
            previews: Mutex::default(),
            has_sign_in,
            backtesting: Arc::default(),
            store,
            polls,
        })
    }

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
        self.store.close().await;
    }

    /// Changes each time that a poll of any cluster ends.
    pub fn polls(&self) -> watch::Receiver<()> {
        self.polls.subscribe()
    }

    pub fn clusters(&self) -> Vec<Cluster> {
        self.clusters.iter().map(|cluster| cluster.health(now())).collect()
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
        let is_troubled = |group: &&Arc<PackedGroup>| group.summary.status.is_trouble() && !group.summary.dormant;
        current.map(|current| current.snapshot.groups.values().filter(is_troubled).count()).sum()
    }

    /// Ready once a poll has ended for a cluster of which there is something to show, be it only stored figures.
    pub fn is_ready(&self) -> bool {
        self.clusters
            .iter()
            .map(|cluster| cluster.state())
            .any(|state| state.last_poll.is_some() && state.snapshot.is_some())
    }

    fn cluster(&self, name: Option<&str>) -> Result<&Arc<Watched>, ApiError> {
        let names = || self.clusters.iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().join(", ");
        match (name, self.clusters.as_slice()) {
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(ApiError::new(ErrorCode::BadRequest, format!("`cluster` is needed; the clusters are {}", names())))
            }
            (Some(name), all) => all.iter().find(|cluster| *cluster.name == *name).ok_or_else(|| {
                ApiError::new(
                    ErrorCode::NotFound,
                    format!("there is no cluster `{name}`; the clusters are {}", names()),
                )
            }),
        }
    }
}
