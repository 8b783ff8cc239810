//! Adds and revokes API tokens.

use tidemark_types::{ApiError, Caller, CreateTokenRequest, NewToken, Principal, RevokeTokenRequest};

use crate::audit::audit_name;
use crate::auth::Accounts;
use crate::engine::Engine;
use crate::queries::teams;

pub async fn add(engine: &Engine, caller: &Caller, request: CreateTokenRequest) -> Result<NewToken, ApiError> {
    request.teams.iter().try_for_each(|team| teams::check_exists(engine, team))?;
    request.clusters.iter().try_for_each(|cluster| engine.clusters.one(Some(cluster)).map(drop))?;
    Accounts::new(engine.store.clone()).add_token(&audit_name(caller), request).await
}

pub async fn revoke(engine: &Engine, caller: &Caller, request: RevokeTokenRequest) -> Result<Principal, ApiError> {
    Accounts::new(engine.store.clone()).revoke_token(&audit_name(caller), &request.name).await
}
