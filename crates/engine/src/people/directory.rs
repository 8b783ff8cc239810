//! Local accounts and API tokens. Each change is written together with its audit entry.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tidemark_core::access::check_grant;
use tidemark_store::{Batch, Location, OpenError, Shelf, Store};
use tidemark_types::{
    ApiError, AuditKind, Caller, ErrorCode, Grant, Holder, Millis, NewToken, People, TokenOrder, Via,
};

use crate::audit::{self, entry, unreadable};
use crate::now;
use crate::questions::bad_request;
use crate::random::random_hex;

const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 8..=256;
const LONGEST_NAME: usize = 100;
/// Lets a scanner of secrets know one.
pub const TOKEN_PREFIX: &str = "tdmk_";

/// Argon2id's hash of an account's password, or the digest of a token.
#[derive(Serialize, Deserialize)]
struct Entry {
    holder: Holder,
    hash: String,
}

pub struct Directory {
    store: Store,
}

/// Enough for a secret of 256 random bits.
pub fn digest(secret: &str) -> String {
    format!("{:x}", Sha256::digest(secret))
}

fn hash(password: &str) -> Result<String, ApiError> {
    if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
        return Err(bad_request("a password must have from 8 to 256 characters"));
    }
    let hashed = Argon2::default().hash_password(password.as_bytes());
    hashed.map(|hash| hash.to_string()).map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))
}

fn new_holder(name: &str, grant: Grant, lasts: Option<Millis>) -> Result<Holder, ApiError> {
    check_grant(&grant).map_err(bad_request)?;
    let is_plain = |c: char| c.is_alphanumeric() || "._-@+".contains(c);
    if !(1..=LONGEST_NAME).contains(&name.chars().count())
        || !name.chars().all(is_plain)
        || ["anonymous", "loopback"].contains(&name)
    {
        return Err(bad_request(
            "a name is up to 100 letters, digits and . _ - @ +, and neither `anonymous` nor `loopback`",
        ));
    }
    if lasts.is_some_and(|lasts| lasts <= 0) {
        return Err(bad_request("a token must last more than zero"));
    }
    Ok(Holder {
        name: name.into(),
        grant,
        created_at: now(),
        expires_at: lasts.map(|lasts| now().saturating_add(lasts)),
    })
}

fn missing(kind: &str, name: &str) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("there is no {kind} `{name}`"))
}

fn taken(kind: &str, name: &str) -> ApiError {
    ApiError::new(ErrorCode::Conflict, format!("the {kind} `{name}` exists already"))
}

impl Directory {
    pub(crate) fn new(store: Store) -> Self {
        Self { store }
    }

    /// Beside the server that may be running on the same database.
    pub async fn open(database: &Location) -> Result<Self, OpenError> {
        Store::open_beside(database).await.map(Self::new)
    }

    pub async fn close(&self) {
        self.store.close().await;
    }

    pub async fn people(&self) -> Result<People, ApiError> {
        let holders = async |shelf| {
            let entries = self.store.all::<Entry>(shelf).await.map_err(unreadable)?;
            Ok::<_, ApiError>(entries.into_iter().map(|entry| entry.holder).collect())
        };
        Ok(People { accounts: holders(Shelf::Accounts).await?, tokens: holders(Shelf::Tokens).await? })
    }

    async fn find(&self, shelf: Shelf, name: &str) -> Result<Option<Entry>, ApiError> {
        self.store.find(shelf, name).await.map_err(unreadable)
    }

    /// `None` removes it.
    async fn keep(
        &self,
        shelf: Shelf,
        name: &str,
        kept: Option<&Entry>,
        (who, what): (&str, String),
    ) -> Result<(), ApiError> {
        let mut batch = Batch::default();
        match kept {
            Some(kept) => batch.put(shelf, name, (&digest(&kept.hash), kept.holder.created_at), kept),
            None => batch.remove(shelf, name),
        }
        audit::put(&mut batch, &entry(who, AuditKind::People, what));
        self.store.write(&batch).await.map_err(unreadable)
    }

    pub async fn add_account(&self, who: &str, name: &str, grant: Grant, password: &str) -> Result<(), ApiError> {
        if self.find(Shelf::Accounts, name).await?.is_some() {
            return Err(taken("account", name));
        }
        let what = format!("add the account {name}, {grant}");
        let account = Entry { holder: new_holder(name, grant, None)?, hash: hash(password)? };
        self.keep(Shelf::Accounts, name, Some(&account), (who, what)).await
    }

    async fn account(&self, name: &str) -> Result<Entry, ApiError> {
        self.find(Shelf::Accounts, name).await?.ok_or_else(|| missing("account", name))
    }

    /// Ends the account's sessions.
    pub async fn set_password(&self, who: &str, name: &str, password: &str) -> Result<(), ApiError> {
        let account = Entry { holder: self.account(name).await?.holder, hash: hash(password)? };
        self.keep(Shelf::Accounts, name, Some(&account), (who, format!("set the password of {name}"))).await
    }

    pub async fn set_grant(&self, who: &str, name: &str, grant: Grant) -> Result<(), ApiError> {
        check_grant(&grant).map_err(bad_request)?;
        let mut account = self.account(name).await?;
        let what = format!("change {name} from {} to {grant}", account.holder.grant);
        account.holder.grant = grant;
        self.keep(Shelf::Accounts, name, Some(&account), (who, what)).await
    }

    pub async fn remove_account(&self, who: &str, name: &str) -> Result<(), ApiError> {
        self.account(name).await?;
        self.keep(Shelf::Accounts, name, None, (who, format!("remove the account {name}"))).await
    }

    /// Returns the account's seal. An unknown name takes as long as a wrong password. `turn` is held meanwhile.
    pub(super) async fn verify(
        &self,
        name: &str,
        password: &str,
        turn: impl Send + 'static,
    ) -> Result<Option<String>, ApiError> {
        let (account, password) = (self.find(Shelf::Accounts, name).await?, password.to_owned());
        let verifying = tokio::task::spawn_blocking(move || {
            let (_turn, argon2) = (turn, Argon2::default());
            let Some(Entry { hash, .. }) = account else {
                return argon2.hash_password(password.as_bytes()).ok().and(None);
            };
            argon2.verify_password(password.as_bytes(), &PasswordHash::new(&hash).ok()?).ok().map(|()| digest(&hash))
        });
        Ok(verifying.await.unwrap_or_default())
    }

    pub(super) async fn caller_of(&self, name: &str, seal: &str) -> Result<Option<Caller>, ApiError> {
        let account = self.find(Shelf::Accounts, name).await?.filter(|account| digest(&account.hash) == seal);
        Ok(account.map(|Entry { holder, .. }| Caller {
            name: holder.name,
            via: Via::Password,
            grants: vec![holder.grant],
        }))
    }

    pub async fn add_token(&self, who: &str, order: TokenOrder) -> Result<NewToken, ApiError> {
        let TokenOrder { name, role, teams, clusters, duration_ms } = order;
        if self.find(Shelf::Tokens, &name).await?.is_some() {
            return Err(taken("token", &name));
        }
        let token = format!("{TOKEN_PREFIX}{}", random_hex(32));
        let kept =
            Entry { holder: new_holder(&name, Grant { role, teams, clusters }, duration_ms)?, hash: digest(&token) };
        self.keep(Shelf::Tokens, &name, Some(&kept), (who, format!("add the token {name}, {}", kept.holder.grant)))
            .await?;
        Ok(NewToken { token })
    }

    pub async fn revoke_token(&self, who: &str, name: &str) -> Result<Holder, ApiError> {
        let Entry { holder, .. } = self.find(Shelf::Tokens, name).await?.ok_or_else(|| missing("token", name))?;
        self.keep(Shelf::Tokens, name, None, (who, format!("revoke the token {name}"))).await.map(|()| holder)
    }

    pub(super) async fn holder_of(&self, token: &str) -> Result<Holder, ApiError> {
        let is_valid = |kept: &Entry| kept.holder.expires_at.is_none_or(|at| at > now());
        let found = self.store.newest(Shelf::Tokens, Some(&digest(&digest(token))), Millis::MAX, 1, is_valid).await;
        let invalid = || ApiError::new(ErrorCode::Unauthorized, "the token is wrong, expired or revoked");
        Ok(found.map_err(unreadable)?.pop().ok_or_else(invalid)?.holder)
    }
}
