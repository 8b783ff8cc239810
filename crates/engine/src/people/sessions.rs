//! Who is signed in. Only a digest of each secret is kept.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tidemark_store::{Batch, Error, Shelf, Store};
use tidemark_types::{ApiError, Millis};

use super::directory::digest;
use crate::audit::unreadable;
use crate::random::random_hex;
use crate::{lock, now};

/// Roles are looked up at each request, so that a change to them counts at once.
#[derive(Clone, Serialize, Deserialize)]
pub enum Bearer {
    /// The seal changes with the password.
    Account {
        name: String,
        seal: String,
    },
    Provided {
        name: String,
        groups: Vec<String>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    bearer: Bearer,
    expires_at: Millis,
}

pub struct Sessions {
    store: Store,
    /// A full disk must not keep whoever is on call from signing in.
    unsaved: Mutex<HashMap<String, Session>>,
}

impl Sessions {
    pub fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default() }
    }

    pub async fn open(&self, bearer: Bearer, lasts: Millis) -> String {
        let (secret, session, mut batch) =
            (random_hex(32), Session { bearer, expires_at: now() + lasts }, Batch::default());
        batch.put(Shelf::Sessions, &digest(&secret), ("", session.expires_at), &session);
        if let Err(error) = self.store.write(&batch).await {
            tracing::error!("a session will not outlast a restart: {error}");
            lock(&self.unsaved).insert(digest(&secret), session);
        }
        secret
    }

    pub async fn bearer_of(&self, secret: &str) -> Result<Option<Bearer>, ApiError> {
        let unsaved = lock(&self.unsaved).get(&digest(secret)).cloned();
        let session = match unsaved {
            None => self.store.find(Shelf::Sessions, &digest(secret)).await.map_err(unreadable)?,
            found => found,
        };
        Ok(session.filter(|session| session.expires_at > now()).map(|session| session.bearer))
    }

    pub async fn close(&self, secret: &str) -> Result<(), ApiError> {
        if self.bearer_of(secret).await?.is_none() || lock(&self.unsaved).remove(&digest(secret)).is_some() {
            return Ok(());
        }
        let mut batch = Batch::default();
        batch.remove(Shelf::Sessions, &digest(secret));
        self.store.write(&batch).await.map_err(unreadable)
    }

    pub async fn forget_expired(&self) -> Result<(), Error> {
        lock(&self.unsaved).retain(|_, session| session.expires_at > now());
        self.store.forget(Shelf::Sessions, now()).await
    }
}
