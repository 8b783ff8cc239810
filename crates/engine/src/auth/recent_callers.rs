//! Users who were recently signed in keep read-only access while the database is unreachable.
//! They get no more than that, because their role may have been changed since.

use std::collections::HashMap;
use std::sync::Mutex;

use tidemark_types::{ApiError, AuthMethod, Caller, ErrorCode, Grant, HOUR, Millis};

use super::accounts::digest;
use crate::mutex::lock;

const TTL: Millis = 2 * HOUR;

/// The key is the digest of a token or a session. The time is when the database last confirmed it.
#[derive(Default)]
pub struct RecentCallers(Mutex<HashMap<String, (Millis, Caller)>>);

impl RecentCallers {
    /// Remembers the result of a lookup. If the lookup failed because of the database, returns the remembered viewer.
    pub fn update_or_fall_back(
        &self,
        secret: &str,
        lookup: Result<Caller, ApiError>,
        now: Millis,
    ) -> Result<Caller, ApiError> {
        let key = digest(secret);
        let mut callers = lock(&self.0);
        callers.retain(|_, (confirmed_at, _)| *confirmed_at >= now - TTL);
        match &lookup {
            Ok(caller)
                if !matches!(caller.via, AuthMethod::Anonymous | AuthMethod::Loopback) && !caller.grants.is_empty() =>
            {
                callers.insert(key, (now, Caller { grants: vec![Grant::default()], ..caller.clone() }));
            }
            Err(error) if error.code == ErrorCode::Unavailable => {
                return callers.get(&key).map_or(lookup, |(_, viewer)| Ok(viewer.clone()));
            }
            _ => _ = callers.remove(&key),
        }
        lookup
    }
}

#[cfg(test)]
mod tests {
    use tidemark_types::Role;

    use super::*;

    fn after_admin_was_seen() -> RecentCallers {
        let grants = vec![Grant { role: Role::Admin, ..Grant::default() }];
        let recent = RecentCallers::default();
        recent
            .update_or_fall_back("secret", Ok(Caller { name: "ci".into(), via: AuthMethod::Token, grants }), 0)
            .unwrap();
        recent
    }

    fn role_during_outage(recent: &RecentCallers, secret: &str, now: Millis) -> Option<Role> {
        recent.update_or_fall_back(secret, Err(ApiError::new(ErrorCode::Unavailable, "")), now).ok()?.role()
    }

    #[test]
    fn during_an_outage_an_admin_is_a_viewer_for_two_hours() {
        let recent = after_admin_was_seen();
        assert_eq!(role_during_outage(&recent, "another secret", 0), None);
        assert_eq!(role_during_outage(&recent, "secret", 2 * HOUR), Some(Role::Viewer));
        assert_eq!(role_during_outage(&recent, "secret", 2 * HOUR + 1), None);
    }

    #[test]
    fn a_revoked_token_does_not_work_again_during_an_outage() {
        let recent = after_admin_was_seen();
        assert!(recent.update_or_fall_back("secret", Err(ApiError::new(ErrorCode::Unauthorized, "")), 1).is_err());
        assert_eq!(role_during_outage(&recent, "secret", 2), None);
    }
}
