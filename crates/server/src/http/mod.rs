//! The routes: the JSON API, health, sign-in, the pages with their server functions, and the assets.

mod api;
mod assets;
mod backend;
mod backtest;
mod compatible;
mod connections;
mod cookies;
mod door;
mod export;
mod failure;
mod health;
mod oidc;
mod pages;
mod sign_in;
mod stream;
mod visitor;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{MethodRouter, any, get};
use tidemark_engine::Gate;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

pub use self::compatible::Compatibility;
pub use self::connections::serve;
pub use self::door::{Door, Proxy};
pub use self::oidc::Provider;

/// Room for a file of 50,000 offsets.
const MAX_BODY: usize = 4 << 20;

/// What every handler has. The engine is not in it: the way there leads through the gate.
pub struct Server {
    pub gate: Arc<Gate>,
    pub door: Door,
    pub provider: Option<Provider>,
    pub compatibility: Compatibility,
    /// Where it listens.
    pub address: std::net::SocketAddr,
    pub base: String,
    /// With the base path.
    pub public_url: String,
}

type Routes = Vec<(&'static str, MethodRouter<Arc<Server>>)>;

/// Each route is logged, which is how a test knows that none lacks a rule of access.
fn mount(routes: Routes) -> Router<Arc<Server>> {
    routes.into_iter().fold(Router::new(), |router, (path, handler)| {
        tracing::debug!("serves {path}");
        router.route(path, handler)
    })
}

pub fn router(server: Server) -> anyhow::Result<Router> {
    any_spawner::Executor::init_tokio()?;
    let (base, server) = (server.base.clone(), Arc::new(server));
    let rest = vec![("/api/{*unknown}", any(failure::no_such_route)), ("/assets/{version}/{name}", get(assets::serve))];
    let routes =
        mount([api::routes(&base), sign_in::routes(), pages::server_functions(), compatible::routes(), rest].concat());
    let routes = routes.method_not_allowed_fallback(failure::wrong_method);
    let routes = if base.is_empty() { routes } else { Router::new().nest(&base, routes) };
    let guarded = routes.fallback(pages::render).layer(from_fn_with_state(server.clone(), door::guard));

    // Probes come straight to the port, under any name, and not through the proxy that the base path is for.
    let health = mount(
        [vec![("/healthz", get(health::alive)), ("/readyz", get(health::ready))], compatible::health_routes()].concat(),
    );
    let health = health.method_not_allowed_fallback(failure::wrong_method);
    let health = if base.is_empty() { health } else { health.clone().nest(&base, health) };

    let by_default = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let compressible = DefaultPredicate::new().and(NotForContentType::const_new("application/wasm"));
    Ok(guarded
        .merge(health)
        .with_state(server)
        .layer(RequestBodyTimeoutLayer::new(connections::PATIENCE))
        .layer(from_fn(failure::refuse_large_body))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(compressible))
        .layer(by_default(header::CACHE_CONTROL, "no-store"))
        .layer(by_default(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(by_default(header::REFERRER_POLICY, "same-origin")))
}
