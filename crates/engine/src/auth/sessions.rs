//! The sessions of signed-in users. Only a digest of each session's secret is stored.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tidemark_store::{Batch, Error, RecordKind, Store};
use tidemark_types::{ApiError, Millis};

use super::accounts::digest;
use crate::clock::now;
use crate::errors::store_failed;
use crate::mutex::lock;
use crate::random::random_secret;

/// A session holds no role. The role is looked up for each request, so that a change to it applies at once.
#[derive(Clone, Serialize, Deserialize)]
pub enum SessionUser {
    Account {
        name: String,
        /// The digest of the password's hash. A new password changes it, which ends the session.
        #[serde(rename = "seal")]
        password_digest: String,
    },
    #[serde(rename = "Provided")]
    Oidc { name: String, groups: Vec<String> },
}

/// It is stored as JSON.
#[derive(Clone, Serialize, Deserialize)]
struct Session {
    #[serde(rename = "bearer")]
    user: SessionUser,
    expires_at: Millis,
}

pub struct Sessions {
    store: Store,
    /// The sessions that could not be stored. A full disk must not stop the person on call from signing in.
    unsaved: Mutex<HashMap<String, Session>>,
}

impl Sessions {
    pub fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default() }
    }

    /// Returns the session's secret.
    pub async fn open(&self, user: SessionUser, lifetime: Millis) -> String {
        let secret = random_secret();
        let session = Session { user, expires_at: now() + lifetime };
        let mut batch = Batch::default();
        batch.put(RecordKind::Sessions, &digest(&secret), ("", session.expires_at), &session);
        if let Err(error) = self.store.write(&batch).await {
            tracing::error!("a session cannot be stored, so it ends when Tidemark restarts: {error}");
            lock(&self.unsaved).insert(digest(&secret), session);
        }
        secret
    }

    pub async fn find_user(&self, secret: &str) -> Result<Option<SessionUser>, ApiError> {
        let unsaved = lock(&self.unsaved).get(&digest(secret)).cloned();
        let session = match unsaved {
            None => self.store.find_record(RecordKind::Sessions, &digest(secret)).await.map_err(store_failed)?,
            found => found,
        };
        Ok(session.filter(|session| session.expires_at > now()).map(|session| session.user))
    }

    pub async fn close(&self, secret: &str) -> Result<(), ApiError> {
        if self.find_user(secret).await?.is_none() || lock(&self.unsaved).remove(&digest(secret)).is_some() {
            return Ok(());
        }
        let mut batch = Batch::default();
        batch.remove(RecordKind::Sessions, &digest(secret));
        self.store.write(&batch).await.map_err(store_failed)
    }

    pub async fn delete_expired(&self) -> Result<(), Error> {
        lock(&self.unsaved).retain(|_, session| session.expires_at > now());
        self.store.delete_records_before(RecordKind::Sessions, now()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_stored_by_the_first_release_are_read() {
        let read = |json| serde_json::from_str::<Session>(json).unwrap().user;
        let account = read(r#"{"bearer":{"Account":{"name":"a","seal":"1f"}},"expires_at":1}"#);
        assert!(matches!(account, SessionUser::Account { password_digest, .. } if password_digest == "1f"));
        let oidc = read(r#"{"bearer":{"Provided":{"name":"a","groups":["sre"]}},"expires_at":1}"#);
        assert!(matches!(oidc, SessionUser::Oidc { groups, .. } if groups == ["sre"]));
    }
}
