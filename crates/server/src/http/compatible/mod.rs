//! The metrics, and the routes that imitate Burrow and KafkaOffsetMonitor. `docs/` lists the differences from each.

mod bookmarks;
mod burrow;
mod groups;
mod metrics;
mod offset_monitor;
mod path;

use axum::routing::get;

pub use self::burrow::health_routes;
use super::state::Routes;

pub fn routes() -> Routes {
    let others = [
        ("/metrics", get(metrics::serve_default)),
        ("/metrics/{page}", get(metrics::serve_named)),
        ("/v3/{*path}", get(burrow::handle).fallback(burrow::reject_write)),
        ("/bookmark", get(bookmarks::redirect)),
    ];
    offset_monitor::PATHS.into_iter().map(|path| (path, get(offset_monitor::handle))).chain(others).collect()
}
