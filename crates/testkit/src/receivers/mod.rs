//! What alerts are sent to, all on loopback.

mod alertmanager;
mod hook;
mod issuer;
mod mail;

pub use self::alertmanager::Alertmanager;
pub use self::hook::Hook;
pub use self::issuer::Issuer;
pub use self::mail::MailServer;
