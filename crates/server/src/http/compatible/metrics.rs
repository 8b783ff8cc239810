use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tidemark_adapters::metrics::{Page, Scrape};
use tidemark_engine::Engine;
use tidemark_types::{ApiError, ErrorCode};

use crate::http::Server;
use crate::http::failure::{Failure, Query};
use crate::http::visitor::Admitted;

#[derive(Deserialize)]
pub struct Choice {
    cluster: Option<String>,
    partitions: Option<bool>,
}

pub async fn chosen(
    Admitted(engine, _): Admitted,
    State(server): State<Arc<Server>>,
    Query(choice): Query<Choice>,
) -> Result<Response, Failure> {
    scrape(&engine, &server, server.compatibility.metrics_page, choice)
}

pub async fn named(
    Admitted(engine, _): Admitted,
    State(server): State<Arc<Server>>,
    Path(page): Path<String>,
    Query(choice): Query<Choice>,
) -> Result<Response, Failure> {
    scrape(&engine, &server, page.parse().map_err(|cause: String| ApiError::new(ErrorCode::NotFound, cause))?, choice)
}

fn scrape(engine: &Engine, server: &Server, page: Page, choice: Choice) -> Result<Response, Failure> {
    let scrape = Scrape {
        page,
        with_partitions: choice.partitions.unwrap_or(server.compatibility.partition_metrics),
        clusters: engine.views(choice.cluster.as_deref())?,
        version: env!("CARGO_PKG_VERSION"),
        firing_alerts: engine.firing_alerts(),
    };
    let body = Body::from_stream(futures::stream::iter(scrape.into_pieces().map(Ok::<_, Infallible>)));
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], body).into_response())
}
