//! Tokens for OAUTHBEARER: one for all of a cluster's handles, renewed halfway through its life.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::msk::Msk;
use super::oauth::OAuth;
use crate::client::TIMEOUT;
use crate::lock;
use crate::runtime::runtime;

const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub enum Issuer {
    OAuth(OAuth),
    Msk(Msk),
}

pub struct Token {
    pub value: String,
    pub lasts: Duration,
    pub issued: Instant,
    /// Keys and values by turns.
    pub extensions: Vec<String>,
}

pub struct Login {
    issuer: Issuer,
    brokers: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Arc<Token>>,
    failure: Option<(Instant, String)>,
}

impl Token {
    pub(super) fn new(value: String, lasts: Duration, extensions: Vec<String>) -> Self {
        Self { value, lasts: lasts.min(Duration::from_secs(86_400)), issued: Instant::now(), extensions }
    }

    pub fn left(&self) -> Duration {
        self.lasts.saturating_sub(self.issued.elapsed())
    }
}

impl Login {
    pub fn new(issuer: &Issuer, brokers: &str) -> Self {
        Self { issuer: issuer.clone(), brokers: brokers.to_owned(), state: Mutex::default() }
    }

    /// While no new one can be had, the old one serves until it expires.
    pub fn token(&self) -> Result<Arc<Token>, String> {
        let mut state = lock(&self.state);
        let is_due = state.token.as_ref().is_none_or(|token| token.left() <= token.lasts / 2);
        if is_due && state.failure.as_ref().is_none_or(|(at, _)| at.elapsed() >= RETRY) {
            match self.fetch() {
                Ok(token) => *state = State { token: Some(Arc::new(token)), failure: None },
                Err(cause) => state.failure = Some((Instant::now(), cause)),
            }
        }
        let cause = || state.failure.as_ref().map_or("the token has expired", |(_, cause)| cause).to_owned();
        state.token.clone().filter(|token| !token.left().is_zero()).ok_or_else(cause)
    }

    /// For one that a broker has refused: there may be a better by now.
    pub fn discard(&self) {
        lock(&self.state).token = None;
    }

    fn fetch(&self) -> Result<Token, String> {
        let fetching = async {
            match &self.issuer {
                Issuer::OAuth(oauth) => oauth.token().await,
                Issuer::Msk(msk) => msk.token(&self.brokers).await,
            }
        };
        let late = format!("no token came within {} s", 2 * TIMEOUT.as_secs());
        runtime()?.block_on(async { tokio::time::timeout(2 * TIMEOUT, fetching).await }).map_err(|_| late)?
    }
}
