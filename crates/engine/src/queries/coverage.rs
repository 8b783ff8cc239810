//! The groups that no alert rule covers.

use std::sync::Arc;

use tidemark_core::alerts::UncoveredGroup;
use tidemark_types::{Alerts, AlertsQuery, ApiError, Name};

use crate::engine::Engine;

const MAX_EXAMPLES: usize = 10;

/// The uncovered groups of one cluster, at its last poll.
pub struct ClusterCoverage {
    pub cluster: Name,
    /// `None` if the cluster has never been read.
    pub uncovered: Option<Arc<[UncoveredGroup]>>,
}

/// The named cluster, or every cluster in the order of the settings.
pub fn by_cluster(engine: &Engine, cluster: Option<&str>) -> Result<Vec<ClusterCoverage>, ApiError> {
    let policy = engine.policy();
    let clusters = engine.clusters.named_or_all(cluster)?.iter();
    Ok(clusters
        .map(|cluster| ClusterCoverage { cluster: cluster.name.clone(), uncovered: cluster.uncovered_groups(&policy) })
        .collect())
}

/// Sets `uncovered_groups` and `uncovered_examples`.
pub(super) fn add_uncovered(engine: &Engine, query: &AlertsQuery, alerts: &mut Alerts) -> Result<(), ApiError> {
    let clusters = by_cluster(engine, query.cluster.as_deref())?;
    let is_wanted = |group: &&UncoveredGroup| {
        query.group.as_deref().is_none_or(|wanted| *wanted == *group.name)
            && (query.team.is_none() || query.team.as_deref() == group.team.as_deref())
    };
    let uncovered = || clusters.iter().filter_map(|cluster| cluster.uncovered.as_deref()).flatten().filter(is_wanted);
    if clusters.iter().all(|cluster| cluster.uncovered.is_some()) {
        alerts.uncovered_groups = Some(uncovered().count() as u32);
        alerts.uncovered_examples = uncovered().take(MAX_EXAMPLES).map(|group| group.name.clone()).collect();
    }
    Ok(())
}
