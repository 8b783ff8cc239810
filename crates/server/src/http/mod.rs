//! The routes: the JSON API, health, the pages with their server functions, and the assets.

mod api;
mod assets;
mod backend;
mod backtest;
mod caller;
mod export;
mod failure;
mod health;
mod pages;
mod stream;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::routing::{any, get};
use tidemark_engine::Engine;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};
use tower_http::set_header::SetResponseHeaderLayer;

pub use self::caller::Door;
use self::pages::Pages;

const MAX_BODY: usize = 256 << 10;

pub fn router(engine: Arc<Engine>, base: &str, door: Door) -> anyhow::Result<Router> {
    let pages = Pages::new(engine.clone(), base)?;
    let health = Router::new().route("/healthz", get(health::alive)).route("/readyz", get(health::ready));
    let routes = api::routes(base)
        .route("/api/{*unknown}", any(failure::no_such_route))
        .route("/assets/{version}/{name}", get(assets::serve))
        .merge(health.clone())
        .merge(pages.server_functions())
        .method_not_allowed_fallback(failure::wrong_method);
    // Probes come straight to the port, not through the proxy that the base path is for.
    let routes = if base.is_empty() { routes } else { health.nest(base, routes) };
    let by_default = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let compressible = DefaultPredicate::new().and(NotForContentType::const_new("application/wasm"));
    Ok(routes
        .fallback(move |request| pages.clone().render(request))
        .with_state(engine)
        .layer(axum::middleware::map_request_with_state(Arc::new(door), caller::identify))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(compressible))
        .layer(by_default(header::CACHE_CONTROL, "no-store"))
        .layer(by_default(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(by_default(header::REFERRER_POLICY, "same-origin")))
}
