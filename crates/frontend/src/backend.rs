//! The server functions that pages call. There is one for each entry in `types/src/operations.rs`.

use std::sync::Arc;

use futures::future::BoxFuture;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use serde::{Deserialize, Serialize};
use tidemark_types::{ApiError, Caller, Millis, Name, Team};

/// Comes with every response, so that a page knows the age of exactly the figures that it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub now: Millis,
    pub clusters: Vec<tidemark_types::Cluster>,
    pub teams: Vec<Team>,
    /// How many groups are in trouble.
    pub troubled: u32,
    /// How many alerts are firing and not silenced.
    pub firing: u32,
    /// The receivers for which `receiver-failing` is firing.
    #[serde(default)]
    pub failing_receivers: Vec<Name>,
    pub access: Access,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub caller: Caller,
    pub has_sign_in: bool,
    /// Whether an OpenID Connect provider is set up.
    pub has_provider: bool,
    /// Where the caller may change offsets. Each item is a cluster with one team, or with `None` for all teams.
    pub changeable: Vec<(Name, Option<Name>)>,
    /// Why a sign-in has just failed.
    #[serde(rename = "complaint")]
    pub sign_in_error: Option<String>,
}

/// The JSON names must not change, because tabs that were opened before an upgrade keep reading them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PageResponse<T> {
    #[serde(rename = "situation")]
    pub server_info: ServerInfo,
    pub body: Result<T, ApiError>,
}

macro_rules! define_server_functions {
    ($(
        $(#[$doc:meta])*
        $name:ident($Request:ident) -> $Response:ident {
            route: $method:ident $path:literal,
            server_fn: $endpoint:tt,
            role: $role:ident $(($action:literal))?,
            handler: $handler:path,
        }
    )*) => {
        /// The server implements this, so that this crate need not depend on the engine.
        pub trait Backend: Send + Sync {
            fn server_info(&self) -> ServerInfo;
            $(
                fn $name(
                    &self,
                    request: tidemark_types::$Request,
                ) -> BoxFuture<'_, Result<tidemark_types::$Response, ApiError>>;
            )*
        }

        $(
            $(#[$doc])*
            #[server(prefix = "/fn", endpoint = $endpoint, input = Json)]
            pub async fn $name(
                query: tidemark_types::$Request,
            ) -> Result<PageResponse<tidemark_types::$Response>, ServerFnError> {
                let backend = current_backend()?;
                // This is read first. If a poll ends in between, the figures are newer than their stated age, not older.
                let server_info = backend.server_info();
                Ok(PageResponse { server_info, body: backend.$name(query).await })
            }
        )*
    };
}

tidemark_types::for_each_operation!(define_server_functions);

#[cfg_attr(not(feature = "ssr"), expect(dead_code, reason = "only the server runs a server function's body"))]
fn current_backend() -> Result<Arc<dyn Backend>, ServerFnError> {
    use_context().ok_or_else(|| ServerFnError::new("the request has no backend"))
}
