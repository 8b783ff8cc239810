//! Opens the store, picks up where the last process left off, and starts polling.

use std::sync::Arc;

use tidemark_core::Judge;
use tidemark_core::sharing::{ALERTS, lease_for};
use tidemark_store::{Restored, Shelf, Store, Terms};
use tidemark_types::Millis;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::alerts::Alarms;
use crate::audit::AuditLog;
use crate::collect::{self, Common};
use crate::leases::Leases;
use crate::watched::Watched;
use crate::{ClusterSettings, Engine, Settings, clock};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Open(#[from] tidemark_store::OpenError),
    #[error("cannot read the stored history: {0}{advice}", advice = tidemark_store::advice_on(&.0.to_string()))]
    Restore(#[from] tidemark_store::Error),
    #[error("{0}")]
    Collector(String),
}

impl Engine {
    /// It does not wait for any cluster.
    pub async fn start(mut settings: Settings) -> Result<Self, StartError> {
        let refresh = settings.clusters.iter().map(|cluster| cluster.collector.refresh).min();
        let refresh = refresh.ok_or_else(|| StartError::Collector("there is no cluster to watch".to_owned()))?;
        let lease = lease_for(refresh.as_millis() as Millis);
        let store = Store::open(&settings.database, Terms { retain: settings.retain, lease }).await?;
        let (mut clusters, mut judges) = (Vec::new(), Vec::new());
        for cluster in &mut settings.clusters {
            cluster.rules.teams = settings.alerting.policy.teams_in(&cluster.name);
            let (watched, judge) = restore(&store, cluster).await?;
            clusters.push(Arc::new(watched));
            judges.push(judge);
        }
        let has_sign_in = settings.access.sign_in || store.has_any(Shelf::Accounts).await?;
        let duties = clusters.iter().map(|cluster| cluster.archive.cluster_id).chain([ALERTS]).collect();
        let leases = Leases::start(&store, duties, settings.replica, lease).await?;
        let alarms = Alarms::start(settings.alerting, settings.public_url, &clusters, &store, &leases).await?;
        let common = Common { store, leases, alarms, polls: watch::Sender::new(()), runtime: Handle::current() };
        for ((cluster, judge), settings) in clusters.iter().zip(judges).zip(settings.clusters) {
            collect::start(cluster.clone(), settings.collector, judge, common.clone())
                .map_err(StartError::Collector)?;
        }
        let Common { store, leases, alarms, polls, .. } = common;
        Ok(Self {
            clusters,
            alarms,
            audit: AuditLog::new(store.clone()),
            leases,
            has_sign_in,
            backtesting: Arc::default(),
            store,
            polls,
        })
    }
}

async fn restore(store: &Store, cluster: &ClusterSettings) -> Result<(Watched, Judge), tidemark_store::Error> {
    let archive = store.archive(&cluster.name).await?;
    let Restored { judge, snapshot } = archive.restore(&cluster.rules).await?;
    snapshot.iter().for_each(|last| clock::keep_after(last.observation.at));
    Ok((Watched::new(cluster, archive, snapshot), judge))
}
