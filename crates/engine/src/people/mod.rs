//! The gate: the only way from a request to the engine. It finds out who is asking, and lets them in or not.

mod directory;
mod permits;
mod recent;
mod sessions;

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tidemark_core::Throttle;
use tidemark_core::access::{Mapping, Need, grants_of};
use tidemark_types::{
    ApiError, AuditKind, Caller, ErrorCode, Grant, Holder, Millis, NewToken, People, RevokeOrder, Role, TokenOrder, Via,
};
use tokio::sync::Semaphore;

pub use self::directory::{Directory, TOKEN_PREFIX};
use self::recent::RecentCallers;
use self::sessions::{Bearer, Sessions};
use crate::audit::{entry, who};
use crate::{Engine, lock, now};

/// Each takes 19 MiB and a core for a moment.
const PASSWORDS_AT_ONCE: usize = 2;
const LONGEST_CREDENTIAL: usize = 1_024;

#[derive(Clone, Debug, Default)]
pub struct AccessSettings {
    /// It is also on if the database has an account.
    pub sign_in: bool,
    pub anonymous_viewing: bool,
    pub mappings: Vec<Mapping>,
    pub session_lasts: Millis,
    pub audit_retain: Millis,
}

/// What a request shows of its sender.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub token: Option<String>,
    /// A name and its groups, from a proxy that is trusted.
    pub vouched: Option<(String, Vec<String>)>,
    pub session: Option<String>,
    /// Straight from the machine itself.
    pub is_local: bool,
}

pub struct Gate {
    engine: Arc<Engine>,
    settings: AccessSettings,
    directory: Directory,
    sessions: Sessions,
    recent: RecentCallers,
    throttle: Mutex<Throttle>,
    hashing: Arc<Semaphore>,
}

impl Gate {
    pub fn new(engine: Arc<Engine>, settings: AccessSettings) -> Arc<Self> {
        let store = engine.store.clone();
        let gate = Arc::new(Self {
            engine,
            settings,
            directory: Directory::new(store.clone()),
            sessions: Sessions::new(store),
            recent: RecentCallers::default(),
            throttle: Mutex::default(),
            hashing: Arc::new(Semaphore::new(PASSWORDS_AT_ONCE)),
        });
        tokio::spawn(gate.clone().sweep());
        gate
    }

    async fn sweep(self: Arc<Self>) {
        loop {
            let swept = self
                .engine
                .audit
                .forget(now() - self.settings.audit_retain)
                .await
                .and(self.sessions.forget_expired().await);
            swept.unwrap_or_else(|error| tracing::error!("old audit entries and sessions cannot be deleted: {error}"));
            tokio::time::sleep(Duration::from_secs(3_600)).await;
        }
    }

    pub fn has_sign_in(&self) -> bool {
        self.engine.has_sign_in
    }

    pub fn session_lasts(&self) -> Millis {
        self.settings.session_lasts
    }

    pub fn is_ready(&self) -> bool {
        self.engine.is_ready()
    }

    pub async fn identify(&self, credentials: &Credentials) -> Result<Caller, ApiError> {
        let found = self.look_up(credentials).await;
        match credentials.token.as_ref().or(credentials.session.as_ref().filter(|_| credentials.vouched.is_none())) {
            Some(secret) => self.recent.remember_or_recall(secret, found),
            None => found,
        }
    }

    /// A token that is wrong is an error, so that a script never carries on as someone else.
    async fn look_up(&self, credentials: &Credentials) -> Result<Caller, ApiError> {
        if let Some(token) = &credentials.token {
            let Holder { name, grant, .. } = self.directory.holder_of(token).await?;
            return Ok(Caller { name, via: Via::Token, grants: vec![grant] });
        }
        if let Some((name, groups)) = &credentials.vouched {
            return Ok(self.mapped(name, groups, Via::Proxy));
        }
        let bearer = match credentials.session.as_deref().filter(|_| self.has_sign_in()) {
            Some(secret) => self.sessions.bearer_of(secret).await?,
            None => None,
        };
        let known = match bearer {
            Some(Bearer::Account { name, seal }) => self.directory.caller_of(&name, &seal).await?,
            Some(Bearer::Provided { name, groups }) => Some(self.mapped(&name, &groups, Via::Oidc)),
            None => None,
        };
        Ok(known.unwrap_or_else(|| self.stranger(credentials.is_local)))
    }

    fn mapped(&self, name: &str, groups: &[String], via: Via) -> Caller {
        let mut grants = grants_of(&self.settings.mappings, name, groups);
        if grants.is_empty() && self.settings.anonymous_viewing {
            grants.push(Grant::default());
        }
        Caller { name: name.into(), via, grants }
    }

    fn stranger(&self, is_local: bool) -> Caller {
        let (name, via, role) = match self.has_sign_in() {
            false if is_local => ("loopback", Via::Loopback, Some(Role::Admin)),
            false => ("anonymous", Via::Anonymous, Some(Role::Viewer)),
            true => ("anonymous", Via::Anonymous, self.settings.anonymous_viewing.then_some(Role::Viewer)),
        };
        Caller {
            name: name.into(),
            via,
            grants: role.map(|role| Grant { role, ..Grant::default() }).into_iter().collect(),
        }
    }

    /// Whatever takes a caller after this checks what more it needs.
    pub fn admit(&self, caller: &Caller) -> Result<&Arc<Engine>, ApiError> {
        self.engine.authorize(caller, Need::View).map(|()| &self.engine)
    }

    /// Returns the new session's secret.
    pub async fn sign_in(&self, name: &str, password: &str, from: IpAddr) -> Result<String, ApiError> {
        let wrong = || ApiError::new(ErrorCode::Unauthorized, "the name or the password is wrong");
        if name.len().max(password.len()) > LONGEST_CREDENTIAL {
            return Err(wrong());
        }
        let attempt = entry(name, AuditKind::People, format!("sign in from {from}"));
        let allowed = lock(&self.throttle).attempt(from, name, now());
        if let Err(wait) = allowed {
            return Err(ApiError::new(
                ErrorCode::TooManyRequests,
                format!("too many failed sign-ins; wait {} s", wait / 1_000 + 1),
            ));
        }
        let turn = self.hashing.clone().acquire_owned().await;
        let Some(seal) = self.directory.verify(name, password, turn).await? else {
            self.engine.audit.note_refusal(attempt, &wrong().message, true).await;
            return Err(wrong());
        };
        lock(&self.throttle).succeed(from, name);
        self.engine.audit.note(&[attempt]).await;
        Ok(self.sessions.open(Bearer::Account { name: name.to_owned(), seal }, self.settings.session_lasts).await)
    }

    /// For someone whom the OpenID Connect provider has vouched for. Returns the new session's secret.
    pub async fn sign_in_provided(&self, name: String, groups: Vec<String>, from: IpAddr) -> Result<String, ApiError> {
        let caller = self.mapped(&name, &groups, Via::Oidc);
        let attempt = entry(&who(&caller), AuditKind::People, format!("sign in from {from}"));
        self.engine.permit(&caller, Need::View, &attempt).await?;
        self.engine.audit.note(&[attempt]).await;
        Ok(self.sessions.open(Bearer::Provided { name, groups }, self.settings.session_lasts).await)
    }

    pub async fn sign_out(&self, secret: &str) -> Result<(), ApiError> {
        self.sessions.close(secret).await
    }
}

impl Engine {
    fn directory(&self) -> Directory {
        Directory::new(self.store.clone())
    }

    pub async fn people(&self, caller: &Caller) -> Result<People, ApiError> {
        self.authorize(caller, Need::Administer)?;
        self.directory().people().await
    }

    pub async fn add_token(&self, caller: &Caller, order: TokenOrder) -> Result<NewToken, ApiError> {
        self.permit(caller, Need::Administer, &entry(&who(caller), AuditKind::People, "add a token")).await?;
        order.teams.iter().try_for_each(|team| self.check_team(Some(team)))?;
        order.clusters.iter().try_for_each(|cluster| self.cluster(Some(cluster)).map(drop))?;
        self.directory().add_token(&who(caller), order).await
    }

    pub async fn revoke_token(&self, caller: &Caller, order: RevokeOrder) -> Result<Holder, ApiError> {
        self.permit(caller, Need::Administer, &entry(&who(caller), AuditKind::People, "revoke a token")).await?;
        self.directory().revoke_token(&who(caller), &order.name).await
    }
}
