//! The event stream that tells open web pages when there is new data to fetch.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures::{StreamExt, stream};
use tidemark_engine::now;
use tidemark_types::StreamEvent;

use super::assets;
use super::caller::CallerContext;
use super::error::ErrorResponse;

/// Server-sent events: one at once, one after each poll, and one every few seconds to show that the server is running
#[utoipa::path(get, path = "/api/v1/stream", responses(
    (status = 200, description = "Each event's data is JSON", content_type = "text/event-stream", body = StreamEvent),
))]
pub async fn polls(context: CallerContext) -> Result<impl IntoResponse, ErrorResponse> {
    let later_events =
        stream::unfold((context.engine()?.subscribe_to_polls(), context), |(mut polls, context)| async move {
            let waited =
                tokio::time::timeout(Duration::from_millis(StreamEvent::INTERVAL as u64), polls.changed()).await;
            let is_open = waited.as_ref().map_or(true, Result::is_ok) && context.is_still_authorized().await;
            is_open.then_some((waited.is_ok(), (polls, context)))
        });
    let events = stream::iter([true]).chain(later_events).map(|changed| {
        let beat = StreamEvent { now: now(), changed, version: assets::VERSION.to_owned() };
        Ok::<_, Infallible>(Event::default().json_data(beat).unwrap_or_default())
    });
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}
