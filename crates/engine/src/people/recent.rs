//! Lets those who were signed in go on looking while the database is away. They may do no more, since nobody can
//! tell whether their rights still stand.

use std::collections::HashMap;
use std::sync::Mutex;

use tidemark_types::{ApiError, Caller, ErrorCode, Grant, HOUR, Millis, Via};

use super::directory::digest;
use crate::{lock, now};

const REMEMBERED_FOR: Millis = 2 * HOUR;

/// By the digest of a token or session, each with when the database last vouched for it.
#[derive(Default)]
pub struct RecentCallers(Mutex<HashMap<String, (Millis, Caller)>>);

impl RecentCallers {
    pub fn remember_or_recall(&self, secret: &str, found: Result<Caller, ApiError>) -> Result<Caller, ApiError> {
        let (key, mut known) = (digest(secret), lock(&self.0));
        let oldest = now() - REMEMBERED_FOR;
        known.retain(|_, (at, _)| *at >= oldest);
        match &found {
            Ok(caller) if !matches!(caller.via, Via::Anonymous | Via::Loopback) && !caller.grants.is_empty() => {
                known.insert(key, (now(), Caller { grants: vec![Grant::default()], ..caller.clone() }));
            }
            Err(error) if error.code == ErrorCode::Unavailable => {
                return known.get(&key).map_or(found, |(_, viewer)| Ok(viewer.clone()));
            }
            _ => _ = known.remove(&key),
        }
        found
    }
}
