//! Whoever sent a request.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tidemark_engine::{Credentials, Engine};
use tidemark_types::{ApiError, Caller};

use super::Server;
use super::failure::Failure;

#[derive(Clone)]
pub struct Visitor {
    pub server: Arc<Server>,
    pub caller: Caller,
    credentials: Credentials,
}

impl Visitor {
    pub fn engine(&self) -> Result<&Arc<Engine>, ApiError> {
        self.server.gate.admit(&self.caller)
    }

    /// For a response that outlasts a session or a token.
    pub async fn is_still_admitted(&self) -> bool {
        let gate = &self.server.gate;
        gate.identify(&self.credentials).await.is_ok_and(|caller| gate.admit(&caller).is_ok())
    }
}

impl FromRequestParts<Arc<Server>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        let credentials = server.door.credentials(request);
        Ok(Self { server: server.clone(), caller: server.gate.identify(&credentials).await?, credentials })
    }
}

/// A visitor who may look. Anyone else is turned away before their query or body is read.
pub struct Admitted(pub Arc<Engine>, pub Caller);

impl FromRequestParts<Arc<Server>> for Admitted {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        let visitor = Visitor::from_request_parts(request, server).await?;
        Ok(Self(visitor.engine()?.clone(), visitor.caller))
    }
}
