//! `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::extract::State;
use tidemark_types::{ApiError, ErrorCode};

use super::failure::Failure;
use super::state::ServerState;

pub async fn live() -> &'static str {
    "ok\n"
}

/// The server stays ready if Kafka fails later, because users need the web pages most at that time.
pub async fn ready(State(server): State<Arc<ServerState>>) -> Result<&'static str, Failure> {
    if server.gate.is_ready() {
        Ok("ready\n")
    } else {
        Err(ApiError::new(ErrorCode::Unavailable, "no cluster has been read yet").into())
    }
}
