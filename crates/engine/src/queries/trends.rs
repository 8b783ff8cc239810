//! The sparklines in the list of groups.

use std::sync::Arc;

use tidemark_core::history::max_lag_per_interval;
use tidemark_store::ChartScope;
use tidemark_types::{HistoryQuery, ListedGroup, Millis};

use super::read_history::read_history;
use crate::clock::now;
use crate::cluster::ClusterHandle;
use crate::mutex::lock;

const BUCKETS: usize = 30;
const POLLS_PER_BUCKET: Millis = 3;

/// If the store fails, the sparklines are empty, and the list is still returned.
pub async fn add_trends(cluster: &Arc<ClusterHandle>, groups: Vec<&mut ListedGroup>, at: Option<Millis>) {
    let cache = if at.is_none() { cluster.published().trend_cache } else { Arc::default() };
    let names = groups.iter().map(|group| group.summary.name.clone());
    let uncached: Vec<_> = names.filter(|name| !lock(&cache).contains_key(name)).collect();
    let bucket_width = POLLS_PER_BUCKET * cluster.refresh;
    let to = at.unwrap_or_else(now);
    let from = to - bucket_width * BUCKETS as Millis;
    let reading = read_history(cluster, async move |history| {
        let mut trends = Vec::new();
        for name in uncached {
            let scope = ChartScope::Group(name.clone());
            let series = history.read_chart(&scope, from, to, HistoryQuery::MAX_POINTS as usize, now()).await?;
            trends.push((name, max_lag_per_interval(&series.unwrap_or_default().points, to, bucket_width, BUCKETS)));
        }
        Ok(trends)
    });
    let trends = reading.await.unwrap_or_default();
    let mut cache = lock(&cache);
    cache.extend(trends);
    for group in groups {
        group.trend = cache.get(&group.summary.name).cloned().unwrap_or_default();
    }
}
