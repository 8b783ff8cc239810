//! Logs how many groups no rule covers: at most once for each cluster and each version of the settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use tidemark_core::alerts::describe_uncovered;
use tidemark_engine::Engine;
use tidemark_engine::queries::coverage::{self, ClusterCoverage};
use tidemark_notify::one_line;
use tidemark_types::Name;

#[derive(Default)]
struct LastLine {
    count: usize,
    /// Whether it was logged under the settings that are in use.
    is_current: bool,
}

pub fn spawn(engine: Arc<Engine>) {
    let supervisor = engine.supervisor().clone();
    supervisor.spawn("coverage-log", move || log_changes(engine.clone()));
}

async fn log_changes(engine: Arc<Engine>) {
    let mut polls = engine.subscribe_to_polls();
    let mut policy = engine.policy();
    let mut last_lines = BTreeMap::<Name, LastLine>::new();
    while polls.changed().await.is_ok() {
        let previous = std::mem::replace(&mut policy, engine.policy());
        if !Arc::ptr_eq(&previous, &policy) {
            last_lines.values_mut().for_each(|line| line.is_current = false);
        }
        for ClusterCoverage { cluster, uncovered } in coverage::by_cluster(&engine, None).unwrap_or_default() {
            let last = last_lines.entry(cluster.clone()).or_default();
            let Some(groups) = uncovered.filter(|groups| !last.is_current && groups.len() != last.count) else {
                continue;
            };
            *last = LastLine { count: groups.len(), is_current: true };
            let text = one_line(&format!("cluster `{cluster}`: {}", describe_uncovered(&groups)));
            if groups.is_empty() {
                tracing::info!("{text}");
            } else {
                tracing::warn!("{text}");
            }
        }
    }
}
