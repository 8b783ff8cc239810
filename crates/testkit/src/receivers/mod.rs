//! Servers on loopback that receive notifications.

mod alertmanager;
mod https;
mod mail;
mod webhook;

pub use self::alertmanager::Alertmanager;
pub use self::https::HttpsServer;
pub use self::mail::MailServer;
pub use self::webhook::WebhookServer;
