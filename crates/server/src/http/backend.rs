//! Implements the pages' server functions, with the same operations as the JSON API.

use futures::future::BoxFuture;
use tidemark_engine::auth::changeable_scopes;
use tidemark_engine::{now, queries};
use tidemark_frontend::backend::{Access, Backend, ServerInfo};
use tidemark_types::ApiError;

use super::caller::CallerContext;
use super::operations;

/// There is one for each request. No middleware runs while a page is rendered, so each call checks access itself.
pub struct EngineBackend {
    pub context: CallerContext,
    /// Why a sign-in has just failed.
    pub sign_in_error: Option<String>,
}

macro_rules! define_methods {
    ($(
        $(#[$doc:meta])*
        $name:ident($Request:ident) -> $Response:ident $details:tt
    )*) => {$(
        fn $name(&self, request: tidemark_types::$Request) -> BoxFuture<'_, Result<tidemark_types::$Response, ApiError>> {
            Box::pin(async move { operations::$name(self.context.engine()?, &self.context.caller, request).await })
        }
    )*};
}

impl Backend for EngineBackend {
    /// A caller who may not view gets only what the sign-in page needs.
    fn server_info(&self) -> ServerInfo {
        let CallerContext { server, caller, .. } = &self.context;
        let engine = self.context.engine().ok();
        let receivers = engine.map(|engine| queries::alerts::receivers(engine)).unwrap_or_default();
        ServerInfo {
            now: now(),
            clusters: engine.map(|engine| queries::clusters::health(engine)).unwrap_or_default(),
            teams: engine.map(|engine| engine.teams()).unwrap_or_default(),
            troubled: engine.map_or(0, |engine| queries::groups::count_troubled(engine) as u32),
            firing: engine.map_or(0, |engine| queries::alerts::count_firing(engine) as u32),
            failing_receivers: receivers
                .into_iter()
                .filter(|receiver| receiver.failing)
                .map(|receiver| receiver.name)
                .collect(),
            access: Access {
                caller: caller.clone(),
                has_sign_in: server.authenticator.has_sign_in(),
                has_provider: server.provider.is_some(),
                changeable: engine.map(|engine| changeable_scopes(engine, caller)).unwrap_or_default(),
                sign_in_error: self.sign_in_error.clone(),
            },
        }
    }

    tidemark_types::for_each_operation!(define_methods);
}
