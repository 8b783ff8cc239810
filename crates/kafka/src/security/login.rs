//! Holds the OAUTHBEARER token that all clients of a cluster share, and renews it halfway through its lifetime.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::error::SecurityError;
use super::http_client::REQUEST_TIMEOUT;
use super::msk::Msk;
use super::oauth::OAuth;
use super::token::Token;
use crate::lock;
use crate::runtime::runtime;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Fetching a token can take more than one request.
const FETCH_TIMEOUT: Duration = REQUEST_TIMEOUT.saturating_mul(2);

#[derive(Clone, PartialEq)]
pub enum Issuer {
    OAuth(OAuth),
    Msk(Msk),
}

pub struct TokenCache {
    issuer: Issuer,
    brokers: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Arc<Token>>,
    last_failure: Option<(Instant, SecurityError)>,
}

impl TokenCache {
    pub fn new(issuer: &Issuer, brokers: &str) -> Self {
        Self { issuer: issuer.clone(), brokers: brokers.to_owned(), state: Mutex::default() }
    }

    /// Returns a valid token. If renewal fails, the old token is used until it expires.
    pub fn token(&self) -> Result<Arc<Token>, SecurityError> {
        let mut state = lock(&self.state);
        let needs_renewal = state.token.as_ref().is_none_or(|token| token.time_left() <= token.lifetime / 2);
        let may_retry = state.last_failure.as_ref().is_none_or(|(failed_at, _)| failed_at.elapsed() >= RETRY_INTERVAL);
        if needs_renewal && may_retry {
            match self.fetch_token() {
                Ok(token) => *state = State { token: Some(Arc::new(token)), last_failure: None },
                Err(error) => state.last_failure = Some((Instant::now(), error)),
            }
        }
        let last_error = || state.last_failure.as_ref().map_or(SecurityError::TokenExpired, |(_, error)| error.clone());
        state.token.clone().filter(|token| !token.time_left().is_zero()).ok_or_else(last_error)
    }

    /// Drops a token that a broker has refused, so that the next call fetches a new one.
    pub fn discard(&self) {
        lock(&self.state).token = None;
    }

    fn fetch_token(&self) -> Result<Token, SecurityError> {
        let fetch = async {
            match &self.issuer {
                Issuer::OAuth(oauth) => oauth.fetch_token().await,
                Issuer::Msk(msk) => msk.fetch_token(&self.brokers).await,
            }
        };
        runtime()?
            .block_on(async { tokio::time::timeout(FETCH_TIMEOUT, fetch).await })
            .map_err(|_| SecurityError::TokenTimeout { seconds: FETCH_TIMEOUT.as_secs() })?
    }
}
