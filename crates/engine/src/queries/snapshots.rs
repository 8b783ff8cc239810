//! Whole snapshots and raw samples, for the adapters that imitate other programs.

use std::sync::Arc;

use tidemark_core::PackedGroup;
use tidemark_core::history::PartitionSample;
use tidemark_core::views::ClusterView;
use tidemark_types::{ApiError, Group, HOUR, Millis, Name};

use super::read_history::read_history;
use crate::clock::now;
use crate::engine::Engine;

/// The named cluster, or every cluster in the order of the settings.
pub fn views(engine: &Engine, cluster: Option<&str>) -> Result<Vec<ClusterView>, ApiError> {
    Ok(engine.clusters.named_or_all(cluster)?.iter().map(|cluster| cluster.view(now())).collect())
}

/// For the programs that know only one cluster. An engine always has at least one.
pub fn first_view(engine: &Engine) -> ClusterView {
    engine.clusters.all()[0].view(now())
}

/// Unpacks the group, and adds the times of its commits where they are known.
pub fn with_commit_times(engine: &Engine, cluster: &str, group: &PackedGroup) -> Group {
    let mut group = group.unpack();
    if let Ok(cluster) = engine.clusters.one(Some(cluster)) {
        cluster.commit_times.annotate(&mut group);
    }
    group
}

pub fn first_commit_at(engine: &Engine, cluster: &str, group: &str, topic: &Name, partition: i32) -> Option<Millis> {
    engine.clusters.one(Some(cluster)).ok()?.commit_times.first_commit_at(group, topic, partition)
}

/// The samples of at least the last `polls` polls up to `until`, oldest first.
pub async fn last_samples(
    engine: &Engine,
    cluster: &str,
    group: &Name,
    polls: usize,
    until: Millis,
) -> Result<Vec<PartitionSample>, ApiError> {
    let cluster = engine.clusters.one(Some(cluster))?;
    let group = group.clone();
    let poll_interval = cluster.refresh.max(cluster.published().report.median_duration);
    let from = until - 2 * polls as Millis * poll_interval;
    read_history(cluster, async move |history| history.samples(&group, None, from..=until, now()).await).await
}

/// Up to one hour of the oldest samples from `from` on, and the time at which to continue. `None` if there are no more.
pub async fn next_hour_of_samples(
    engine: Arc<Engine>,
    cluster: Name,
    group: Name,
    topic: Name,
    from: Millis,
) -> Result<Option<(Vec<PartitionSample>, Millis)>, ApiError> {
    let reading = read_history(engine.clusters.one(Some(&cluster))?, async move |history| {
        let Some(from) = history.next_sample_from(&group, from, now()).await? else { return Ok(None) };
        let next_hour = (from / HOUR + 1) * HOUR;
        Ok(Some((history.samples(&group, Some(&topic), from..=next_hour - 1, now()).await?, next_hour)))
    });
    reading.await
}
