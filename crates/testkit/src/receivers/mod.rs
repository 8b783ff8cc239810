//! What alerts are sent to, all on loopback.

mod alertmanager;
mod hook;
mod mail;

pub use self::alertmanager::Alertmanager;
pub use self::hook::Hook;
pub use self::mail::MailServer;
