use std::sync::Arc;

use axum::extract::State;

use tidemark_types::{ApiError, ErrorCode};

use super::Server;
use super::failure::Failure;

pub async fn alive() -> &'static str {
    "ok\n"
}

/// It stays ready when Kafka later fails: that is when the pages are needed most.
pub async fn ready(State(server): State<Arc<Server>>) -> Result<&'static str, Failure> {
    if server.gate.is_ready() {
        Ok("ready\n")
    } else {
        Err(ApiError::new(ErrorCode::Unavailable, "no cluster has been read yet").into())
    }
}
