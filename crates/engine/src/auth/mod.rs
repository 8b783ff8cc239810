//! Authentication (who is the caller) and authorization (what may the caller do).

mod accounts;
mod authenticator;
pub(crate) mod permissions;
mod recent_callers;
pub mod roles;
mod sessions;

pub use self::accounts::{Accounts, TOKEN_PREFIX};
pub use self::authenticator::{Authenticator, Credentials};
pub use self::permissions::{Permitted, changeable_scopes};
