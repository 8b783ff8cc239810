//! Renders the Leptos app, and serves its server functions.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use leptos::prelude::{provide_context, use_context};
use leptos_axum::ResponseOptions;
use tidemark_engine::{Caller, Engine, now};
use tidemark_frontend::backend::Backend;
use tidemark_frontend::{Site, document};

use super::backend::EngineBackend;
use super::{MAX_BODY, assets, failure};

#[derive(Clone)]
pub struct Pages {
    engine: Arc<Engine>,
    base: String,
}

impl Pages {
    pub fn new(engine: Arc<Engine>, base: &str) -> anyhow::Result<Self> {
        any_spawner::Executor::init_tokio()?;
        Ok(Self { engine, base: base.to_owned() })
    }

    fn backend(&self, request: &Request) -> Arc<dyn Backend> {
        let caller = request.extensions().get().cloned().unwrap_or(Caller::Onlooker("the caller is unknown"));
        Arc::new(EngineBackend(self.engine.clone(), caller))
    }

    pub fn server_functions<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let pages = self.clone();
        // The body is taken here because Leptos would read one of any size.
        let call = async move |head: axum::http::request::Parts, body: Body| {
            let Ok(body) = axum::body::to_bytes(body, MAX_BODY).await else {
                return StatusCode::PAYLOAD_TOO_LARGE.into_response();
            };
            let request = Request::from_parts(head, body.into());
            let backend = pages.backend(&request);
            leptos_axum::handle_server_fns_with_context(move || provide_context(backend.clone()), request)
                .await
                .into_response()
        };
        Router::new().route("/fn/{name}", post(call))
    }

    pub async fn render(self, request: Request) -> Response {
        let within_base = request
            .uri()
            .path()
            .strip_prefix(&self.base)
            .is_some_and(|rest| rest.starts_with('/') || (rest.is_empty() && !self.base.is_empty()));
        if !within_base {
            return (StatusCode::NOT_FOUND, format!("Tidemark is at {}/\n", self.base)).into_response();
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return failure::wrong_method(request.method().clone()).await.into_response();
        }
        let backend = self.backend(&request);
        let site = Site {
            base: self.base,
            version: assets::VERSION.to_owned(),
            rendered_at: now(),
            cookies: cookies(request.headers()),
        };
        let prepare = move || {
            provide_context(backend.clone());
            set_content_policy();
        };
        leptos_axum::render_app_async_with_context(prepare, move || document(site.clone()))(request).await
    }
}

fn cookies(headers: &HeaderMap) -> String {
    headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join("; ")
}

/// The nonce is for the scripts in which Leptos hands a page its data.
fn set_content_policy() {
    let Some((nonce, response)) = leptos::nonce::use_nonce().zip(use_context::<ResponseOptions>()) else { return };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    );
    if let Ok(policy) = HeaderValue::from_str(&policy) {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
}
