//! The audit log: who did what, and who was refused.

use std::sync::Mutex;

use tidemark_core::access::Need;
use tidemark_notify::one_line;
use tidemark_store::{Batch, Error, Shelf, Store};
use tidemark_types::{
    ApiError, Audit, AuditEntry, AuditKind, AuditQuery, Caller, ErrorCode, MINUTE, Millis, Name, Outcome, Via,
};

use crate::questions::within;
use crate::random::random_id;
use crate::{Engine, lock, now};

const DEFAULT_ENTRIES: u32 = 200;
const MAX_ENTRIES: u32 = 1_000;
/// Strangers must not be able to fill the disk. Those beyond this are only logged.
const ANONYMOUS_REFUSALS_A_MINUTE: u32 = 30;
const LONGEST_NAME: usize = 1_000;

pub struct AuditLog {
    store: Store,
    /// The minute, and how many there were in it.
    anonymous_refusals: Mutex<(Millis, u32)>,
}

/// With the way of signing in, since a token and a person may share a name.
pub fn who(caller: &Caller) -> Name {
    match caller.via {
        Via::Anonymous | Via::Loopback | Via::Password => caller.name.clone(),
        Via::Oidc => format!("{} (OIDC)", caller.name).into(),
        Via::Proxy => format!("{} (proxy)", caller.name).into(),
        Via::Token => format!("{} (token)", caller.name).into(),
    }
}

/// Of something that was done.
pub fn entry(who: &str, kind: AuditKind, what: impl Into<String>) -> AuditEntry {
    AuditEntry {
        id: random_id(),
        at: now(),
        who: who.into(),
        kind,
        cluster: None,
        group: None,
        what: what.into(),
        outcome: Outcome::Done,
        cause: None,
        comment: None,
        plan: None,
    }
}

impl AuditLog {
    pub fn new(store: Store) -> Self {
        Self { store, anonymous_refusals: Mutex::default() }
    }

    pub async fn write(&self, entries: &[AuditEntry]) -> Result<(), Error> {
        let mut batch = Batch::default();
        entries.iter().for_each(|entry| put(&mut batch, entry));
        self.store.write(&batch).await
    }

    /// For what has happened whether or not it can be kept. The process's log has it either way.
    pub async fn note(&self, entries: &[AuditEntry]) {
        entries.iter().for_each(log);
        if let Err(error) = self.write(entries).await {
            tracing::error!("the audit log cannot be written: {error}");
        }
    }

    pub async fn note_refusal(&self, entry: AuditEntry, cause: &str, is_anonymous: bool) {
        let clip = |text: &str| text.chars().take(LONGEST_NAME).collect::<String>();
        let (group, what) = (entry.group.as_deref().map(|name| clip(name).into()), clip(&entry.what));
        let entry = AuditEntry { outcome: Outcome::Refused, cause: Some(clip(cause)), group, what, ..entry };
        if is_anonymous && !self.has_room_for_a_stranger() { log(&entry) } else { self.note(&[entry]).await }
    }

    fn has_room_for_a_stranger(&self) -> bool {
        let (minute, mut counted) = (now() / MINUTE, lock(&self.anonymous_refusals));
        *counted = (minute, if counted.0 == minute { counted.1 + 1 } else { 1 });
        counted.1 <= ANONYMOUS_REFUSALS_A_MINUTE
    }

    pub async fn find(&self, id: &str) -> Result<AuditEntry, ApiError> {
        self.store.find(Shelf::Audit, id).await.map_err(unreadable)?.ok_or_else(|| no_such_entry(id))
    }

    pub async fn forget(&self, before: Millis) -> Result<(), Error> {
        self.store.forget(Shelf::Audit, before).await
    }
}

pub fn put(batch: &mut Batch, entry: &AuditEntry) {
    batch.put(Shelf::Audit, &entry.id, (entry.group.as_deref().unwrap_or_default(), entry.at), entry);
}

fn log(AuditEntry { who, what, group, outcome, cause, .. }: &AuditEntry) {
    let group = group.as_ref().map(|group| format!(" on `{group}`")).unwrap_or_default();
    let cause = cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    tracing::info!("{}", one_line(&format!("audit: {who}: {what}{group}: {}{cause}", outcome.key())));
}

fn no_such_entry(id: &str) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("the audit log has no entry `{id}`"))
}

pub fn unreadable(error: Error) -> ApiError {
    tracing::error!("the store failed: {error}");
    ApiError::new(ErrorCode::Unavailable, format!("the database fails: {error}"))
}

impl Engine {
    pub async fn audit(&self, caller: &Caller, query: &AuditQuery) -> Result<Audit, ApiError> {
        let (limit, is_admin) = (
            within("limit", query.limit, DEFAULT_ENTRIES, MAX_ENTRIES)?,
            self.authorize(caller, Need::Administer).is_ok(),
        );
        let is_wanted = |entry: &AuditEntry| {
            (is_admin || entry.kind != AuditKind::People)
                && (query.cluster.is_none() || query.cluster.as_deref() == entry.cluster.as_deref())
        };
        let entries = match &query.id {
            Some(id) => vec![Some(self.audit.find(id).await?).filter(is_wanted).ok_or_else(|| no_such_entry(id))?],
            None => {
                let until = query.before.unwrap_or(Millis::MAX);
                self.store
                    .newest(Shelf::Audit, query.group.as_deref(), until, limit, is_wanted)
                    .await
                    .map_err(unreadable)?
            }
        };
        Ok(Audit { entries })
    }
}
