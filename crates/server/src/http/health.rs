//! `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::extract::State;
use tidemark_types::{ApiError, ErrorCode};

use super::error::ErrorResponse;
use super::state::ServerState;

/// Fails while a background task panics again after each restart. The message names no task, because a task's name can
/// hold a cluster's name, and this route needs no sign-in.
pub async fn live(State(server): State<Arc<ServerState>>) -> Result<&'static str, ErrorResponse> {
    if server.supervisor.is_crash_looping() {
        Err(ApiError::new(ErrorCode::Unavailable, "a background task keeps panicking; the log has the cause").into())
    } else {
        Ok("ok\n")
    }
}

/// The server stays ready if Kafka fails later, because users need the web pages most at that time.
pub async fn ready(State(server): State<Arc<ServerState>>) -> Result<&'static str, ErrorResponse> {
    if server.authenticator.is_engine_ready() {
        Ok("ready\n")
    } else {
        Err(ApiError::new(ErrorCode::Unavailable, "no cluster has been read yet").into())
    }
}
