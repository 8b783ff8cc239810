//! Whole snapshots and raw samples, for the adapters that answer in other programs' shapes.

use std::sync::Arc;

use tidemark_core::PackedGroup;
use tidemark_core::history::PartitionSample;
use tidemark_core::views::ClusterView;
use tidemark_types::{ApiError, Group, HOUR, Millis, Name};

use super::read_store;
use crate::{Engine, now};

impl Engine {
    /// The one that is named, or else all, in the order of the settings.
    pub fn views(&self, name: Option<&str>) -> Result<Vec<ClusterView>, ApiError> {
        Ok(self.chosen_clusters(name)?.iter().map(|cluster| cluster.view(now())).collect())
    }

    /// For interfaces that know of only one. An engine does not start without.
    pub fn first_view(&self) -> ClusterView {
        self.clusters[0].view(now())
    }

    /// With the times of its commits, where they are known.
    pub fn with_commit_times(&self, cluster: &str, group: &PackedGroup) -> Group {
        let mut group = group.unpacked();
        self.cluster(Some(cluster)).iter().for_each(|cluster| cluster.commits.annotate(&mut group));
        group
    }

    pub fn first_commit_at(&self, cluster: &str, group: &str, topic: &Name, partition: i32) -> Option<Millis> {
        self.cluster(Some(cluster)).ok()?.commits.first_commit_at(group, topic, partition)
    }

    /// The samples of at least the last `polls` polls up to `until`, oldest first.
    pub async fn last_samples(
        &self,
        cluster: &str,
        group: &Name,
        polls: usize,
        until: Millis,
    ) -> Result<Vec<PartitionSample>, ApiError> {
        let (cluster, group) = (self.cluster(Some(cluster))?, group.clone());
        let from = until - 2 * polls as Millis * cluster.refresh.max(cluster.state().report.usual_poll);
        read_store(cluster, async move |archive| archive.samples(&group, None, from..=until, now()).await).await
    }

    /// Some of the oldest samples from a time on, and the time from which to ask for more; `None` at the end.
    pub async fn samples_from(
        self: Arc<Self>,
        cluster: Name,
        group: Name,
        topic: Name,
        from: Millis,
    ) -> Result<Option<(Vec<PartitionSample>, Millis)>, ApiError> {
        let read = read_store(self.cluster(Some(&cluster))?, async move |archive| {
            let Some(from) = archive.next_sample_from(&group, from, now()).await? else { return Ok(None) };
            let next_hour = (from / HOUR + 1) * HOUR;
            Ok(Some((archive.samples(&group, Some(&topic), from..=next_hour - 1, now()).await?, next_hour)))
        });
        read.await
    }
}
