use std::sync::Arc;

use axum::extract::State;
use tidemark_engine::Engine;
use tidemark_types::{ApiError, ErrorCode};

use super::failure::Failure;

pub async fn alive() -> &'static str {
    "ok\n"
}

/// It stays ready when Kafka later fails: that is when the pages are needed most.
pub async fn ready(State(engine): State<Arc<Engine>>) -> Result<&'static str, Failure> {
    if engine.is_ready() {
        Ok("ready\n")
    } else {
        Err(ApiError::new(ErrorCode::Unavailable, "no cluster has been read yet").into())
    }
}
