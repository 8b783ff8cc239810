//! The routes of the programs that Tidemark stands in for. `docs/` has a page on how each differs.

mod bookmarks;
mod burrow;
mod metrics;
mod offset_monitor;

use axum::http::Uri;
use axum::routing::get;
use percent_encoding::percent_decode_str;
use tidemark_adapters::Windows;
use tidemark_adapters::metrics::Page;
use tidemark_core::PackedGroup;
use tidemark_engine::Engine;
use tidemark_types::{ApiError, ErrorCode, Group, GroupType, Millis};

pub use self::burrow::health_routes;
use super::Routes;

#[derive(Clone, Debug, Default)]
pub struct Compatibility {
    /// The one at `/metrics`.
    pub metrics_page: Page,
    pub partition_metrics: bool,
    /// Where KafkaOffsetMonitor's routes look first for a group, if that is not Kafka.
    pub storage: Option<GroupType>,
}

pub fn routes() -> Routes {
    let others = [
        ("/metrics", get(metrics::chosen)),
        ("/metrics/{page}", get(metrics::named)),
        ("/v3/{*path}", get(burrow::answer).fallback(burrow::refuse_write)),
        ("/bookmark", get(bookmarks::follow)),
    ];
    offset_monitor::PATHS.into_iter().map(|path| (path, get(offset_monitor::answer))).chain(others).collect()
}

/// As they were sent, without the empty one after a last slash.
fn segments(uri: &Uri) -> Vec<&str> {
    let path = uri.path().strip_prefix('/').unwrap_or_default();
    path.strip_suffix('/').unwrap_or(path).split('/').collect()
}

fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

/// These shapes cannot mark a figure as old, so an old one is refused.
fn refuse_if_stale(group: &PackedGroup) -> Result<(), ApiError> {
    let summary = &group.summary;
    match summary.stale {
        true => Err(ApiError::new(
            ErrorCode::Unavailable,
            format!("group `{}` has no current figures: {}", summary.name, summary.reason),
        )),
        false => Ok(()),
    }
}

/// A store that fails costs the earlier samples, not the answer.
async fn with_windows(engine: &Engine, cluster: &str, group: &PackedGroup, at: Millis) -> (Group, Windows) {
    let samples = engine.last_samples(cluster, &group.summary.name, Windows::SIZE, at).await;
    (engine.with_commit_times(cluster, group), Windows::new(samples.unwrap_or_default()))
}
