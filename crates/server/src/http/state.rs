//! The state that all handlers share.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::routing::MethodRouter;
use tidemark_engine::Supervisor;
use tidemark_engine::auth::Authenticator;

use super::guard::RequestGuard;
use super::oidc::OidcProvider;
use crate::settings::Compatibility;

/// The engine is not a field. A handler can get it only from the authenticator, which checks access first.
pub struct ServerState {
    pub authenticator: Arc<Authenticator>,
    pub supervisor: Supervisor,
    pub guard: Arc<RequestGuard>,
    pub provider: Option<OidcProvider>,
    pub compatibility: Compatibility,
    /// The address that the server listens on.
    pub address: SocketAddr,
    /// The base path: empty, or such as `/lag`.
    pub base: String,
    /// Includes the base path.
    pub public_url: String,
}

/// Paths with their handlers.
pub type Routes = Vec<(&'static str, MethodRouter<Arc<ServerState>>)>;
