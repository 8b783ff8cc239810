//! Runs a collector for each cluster, and is the one service that every surface asks. Knows nothing of HTTP.
//!
//! No question waits for Kafka: each is answered from the last published snapshot, or from the store.

mod collect;
mod questions;
mod settings;
mod watched;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use tidemark_kafka::{CollectorSettings, Connection};
use tidemark_store::Store;
use tidemark_types::{ApiError, Cluster, ErrorCode, Group, Millis, Team};
use tokio::sync::watch;

pub use self::settings::{ClusterSettings, Settings};
use self::watched::Watched;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Open(#[from] tidemark_store::OpenError),
    #[error("cannot read the stored history: {0}")]
    Restore(#[from] tidemark_store::Error),
    #[error("{0}")]
    Collector(String),
}

pub struct Engine {
    clusters: Vec<Arc<Watched>>,
    teams: Vec<Team>,
    store: Store,
    polls: watch::Sender<()>,
}

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

impl Engine {
    /// Opens the store and starts polling. It does not wait for any cluster.
    pub async fn start(settings: Settings) -> Result<Self, StartError> {
        let store = Store::open(&settings.database, settings.retain).await?;
        let polls = watch::Sender::new(());
        let mut clusters = Vec::new();
        for cluster in settings.clusters {
            let restored = store.restore(&cluster.name, &cluster.rules).await?;
            clusters.push(collect::start(cluster, restored, polls.clone()).map_err(StartError::Collector)?);
        }
        Ok(Self { clusters, teams: settings.teams, store, polls })
    }

    /// Closes the store, after the write that is under way.
    pub async fn stop(&self) {
        self.store.close().await;
    }

    /// Changes each time that a poll of any cluster ends.
    pub fn polls(&self) -> watch::Receiver<()> {
        self.polls.subscribe()
    }

    pub fn clusters(&self) -> Vec<Cluster> {
        self.clusters.iter().map(|cluster| cluster.health(now())).collect()
    }

    pub fn teams(&self) -> &[Team] {
        &self.teams
    }

    /// How many groups are known to be in trouble now, dormant ones aside.
    pub fn troubled_groups(&self) -> usize {
        let current = self
            .clusters
            .iter()
            .filter_map(|cluster| cluster.current(now()).ok())
            .filter(|current| current.staleness.is_none());
        let is_troubled = |group: &&Arc<Group>| group.summary.status.is_trouble() && !group.summary.dormant;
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
