//! Data from the server that is fetched again after each poll.
//!
//! The last response is kept while the server is unreachable.

use std::sync::Arc;

use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemark_types::{ApiError, ErrorCode};

use crate::backend::{PageResponse, ServerInfo};
use crate::connection::ServerConnection;
use crate::widgets::notice;

#[cfg(feature = "hydrate")]
const REQUEST_TIMEOUT_MS: u32 = 20_000;

pub trait Data: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// The query as JSON, and the response if the server sent one.
type Fetched<T> = (String, Option<Arc<PageResponse<T>>>);

pub struct ApiResource<T: Data> {
    resource: Resource<Fetched<T>>,
    last_good: StoredValue<Fetched<T>>,
}

impl<T: Data> Clone for ApiResource<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Data> Copy for ApiResource<T> {}

/// The current state of an [`ApiResource`].
pub struct ResourceState<T> {
    /// The last response to the current query, if there has been one.
    pub response: Option<Arc<PageResponse<T>>>,
    /// The last request got no response.
    pub is_unreachable: bool,
}

/// The part of [`ResourceState`] that is the same for every page.
#[derive(Clone, PartialEq)]
pub struct SharedServerInfo {
    pub server_info: Option<ServerInfo>,
    pub is_unreachable: bool,
}

impl<T: Data> ApiResource<T> {
    pub fn new<Q, F>(query: impl Fn() -> Q + Send + Sync + 'static, server_fn: fn(Q) -> F) -> Self
    where
        Q: Serialize + Clone + PartialEq + Send + Sync + 'static,
        F: Future<Output = Result<PageResponse<T>, ServerFnError>> + Send + 'static,
    {
        let connection = ServerConnection::get();
        Self::with_trigger(query, server_fn, Signal::derive(move || connection.revision()))
    }

    /// Fetches again when `trigger` changes, instead of after each poll.
    pub fn with_trigger<Q, F>(
        query: impl Fn() -> Q + Send + Sync + 'static,
        server_fn: fn(Q) -> F,
        trigger: Signal<u32>,
    ) -> Self
    where
        Q: Serialize + Clone + PartialEq + Send + Sync + 'static,
        F: Future<Output = Result<PageResponse<T>, ServerFnError>> + Send + 'static,
    {
        let fetch = move |(query, _): (Q, u32)| async move {
            (serde_json::to_string(&query).unwrap_or_default(), with_timeout(server_fn(query)).await.map(Arc::new))
        };
        Self {
            resource: Resource::new(move || (query(), trigger.get()), fetch),
            last_good: StoredValue::new(Default::default()),
        }
    }

    /// `None` until the first request has finished.
    pub fn state(self) -> Option<ResourceState<T>> {
        let (query, response) = self.resource.get()?;
        let is_unreachable = response.is_none();
        if is_unreachable {
            let (last_query, last_response) = self.last_good.get_value();
            return Some(ResourceState { response: last_response.filter(|_| last_query == query), is_unreachable });
        }
        self.last_good.set_value((query, response.clone()));
        Some(ResourceState { response, is_unreachable })
    }

    /// Takes a value from the response. Returns the default while there is no successful response.
    pub fn map_or_default<P: Default>(self, pick: impl FnOnce(&T) -> P) -> P {
        self.state().and_then(|state| state.response?.body.as_ref().ok().map(pick)).unwrap_or_default()
    }

    pub fn server_info(self) -> Arc<dyn Fn() -> Option<SharedServerInfo> + Send + Sync> {
        Arc::new(move || {
            self.state().map(|ResourceState { response, is_unreachable }| SharedServerInfo {
                server_info: response.map(|response| response.server_info.clone()),
                is_unreachable,
            })
        })
    }

    /// Shows a skeleton with the given class, and then the response or the error.
    pub fn view(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &ServerInfo) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, notice::failure)
    }

    /// Like `view`, but shows nothing for the errors that the page's `main_view` already shows.
    pub fn view_if_found(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &ServerInfo) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, |error| match error.map(|error| error.code) {
            Some(ErrorCode::NotFound | ErrorCode::Unavailable | ErrorCode::Unauthorized) => ().into_any(),
            _ => notice::failure(error),
        })
    }

    fn view_or(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &ServerInfo) -> AnyView + Send + Sync + 'static,
        render_error: impl Fn(Option<&ApiError>) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        let content = move || {
            Some(match self.state()?.response.as_deref() {
                Some(PageResponse { body: Ok(body), server_info }) => render(body, server_info),
                Some(PageResponse { body: Err(error), .. }) => render_error(Some(error)),
                None => render_error(None),
            })
        };
        transition(skeleton, Arc::new(content))
    }

    /// Like `view`, for the main subject of a page. A 4xx error also becomes the HTTP status of the page.
    pub fn main_view(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &ServerInfo) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, |error| {
            error.map(|error| error.http_status()).filter(|status| *status < 500).into_iter().for_each(set_status);
            notice::failure(error)
        })
    }
}

/// Sets the HTTP status of the page while the server renders it. Does nothing in the browser.
#[cfg_attr(not(feature = "ssr"), expect(unused_variables))]
pub fn set_status(status: u16) {
    #[cfg(feature = "ssr")]
    if let Some((response, status)) = use_context::<leptos_axum::ResponseOptions>().zip(status.try_into().ok()) {
        response.set_status(status);
    }
}

/// Keeps the old content visible while the next response is fetched.
pub fn transition(skeleton: &'static str, content: Arc<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
    let fallback = move || view! { <div class=format!("skeleton {skeleton}")></div> };
    view! { <Transition fallback>{move || content()}</Transition> }.into_any()
}

/// Gives up after a timeout, because a request that hangs would block all later ones.
#[cfg(feature = "hydrate")]
async fn with_timeout<T>(request: impl Future<Output = Result<T, ServerFnError>>) -> Option<T> {
    let timeout = send_wrapper::SendWrapper::new(gloo_timers::future::TimeoutFuture::new(REQUEST_TIMEOUT_MS));
    match futures::future::select(std::pin::pin!(request), timeout).await {
        futures::future::Either::Left((response, _)) => response.ok(),
        futures::future::Either::Right(_) => None,
    }
}

#[cfg(not(feature = "hydrate"))]
async fn with_timeout<T>(request: impl Future<Output = Result<T, ServerFnError>>) -> Option<T> {
    request.await.ok()
}
