//! Extractors that identify the caller of a request and check their access.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tidemark_engine::Engine;
use tidemark_engine::auth::Credentials;
use tidemark_types::{ApiError, Caller};

use super::failure::Failure;
use super::state::ServerState;

/// The caller of a request, who may have no access at all.
#[derive(Clone)]
pub struct Visitor {
    pub server: Arc<ServerState>,
    pub caller: Caller,
    credentials: Credentials,
}

impl Visitor {
    /// Returns the engine if the caller has read access.
    pub fn engine(&self) -> Result<&Arc<Engine>, ApiError> {
        self.server.gate.engine_for(&self.caller)
    }

    /// Checks the credentials again, for a response that can last longer than a session or a token.
    pub async fn is_still_authorized(&self) -> bool {
        let authenticator = &self.server.gate;
        authenticator.identify(&self.credentials).await.is_ok_and(|caller| authenticator.engine_for(&caller).is_ok())
    }
}

impl FromRequestParts<Arc<ServerState>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<ServerState>) -> Result<Self, Failure> {
        let credentials = server.guard.credentials(request);
        Ok(Self { server: server.clone(), caller: server.gate.identify(&credentials).await?, credentials })
    }
}

/// A caller who has read access. Any other caller is rejected before the query or the body is read.
pub struct Admitted(pub Arc<Engine>, pub Caller);

impl FromRequestParts<Arc<ServerState>> for Admitted {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<ServerState>) -> Result<Self, Failure> {
        let context = Visitor::from_request_parts(request, server).await?;
        Ok(Self(context.engine()?.clone(), context.caller))
    }
}
