//! Tells open pages when there is something new to fetch.

use std::convert::Infallible;

use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures::{StreamExt, stream};
use tidemark_engine::now;
use tidemark_types::Beat;

use super::assets;
use super::failure::Failure;
use super::visitor::Visitor;

/// Server-sent events: one at once, one after each poll, and one every few seconds to show that the server lives
#[utoipa::path(get, path = "/api/v1/stream", responses(
    (status = 200, description = "Each event's data is JSON", content_type = "text/event-stream", body = Beat),
))]
pub async fn polls(visitor: Visitor) -> Result<impl IntoResponse, Failure> {
    let later = stream::unfold((visitor.engine()?.polls(), visitor), |(mut polls, visitor)| async move {
        let waited = tokio::time::timeout(Duration::from_millis(Beat::INTERVAL as u64), polls.changed()).await;
        let goes_on = waited.as_ref().map_or(true, Result::is_ok) && visitor.is_still_admitted().await;
        goes_on.then_some((waited.is_ok(), (polls, visitor)))
    });
    let events = stream::iter([true]).chain(later).map(|changed| {
        let beat = Beat { now: now(), changed, version: assets::VERSION.to_owned() };
        Ok::<_, Infallible>(Event::default().json_data(beat).unwrap_or_default())
    });
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}
