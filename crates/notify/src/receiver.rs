//! A receiver, and the interface that each kind of receiver implements.

use std::fmt::Debug;
use std::sync::Arc;

use futures::future::BoxFuture;
use tidemark_types::Name;

use crate::failure::SendError;
use crate::notification::Notification;
use crate::table::{SettingsError, Table};

#[derive(Clone, Debug)]
pub struct Receiver {
    pub name: Name,
    pub channel: Channel,
}

/// Declares a kind of receiver. Each file in `kinds/` has one.
#[derive(Debug)]
pub(crate) struct Kind {
    /// The value of `type` in the settings.
    pub name: &'static str,
    /// The keys that its table may have, besides `name` and `type`.
    pub keys: &'static [&'static str],
    /// Validates the table. It does not read secrets.
    pub build: BuildSender,
    /// What is sent opens an incident, which stays open until it is resolved. So a test must be resolved too.
    pub keeps_incidents: bool,
    /// The receiver groups alerts itself, so it gets each alert separately and never a digest.
    pub groups_alerts: bool,
    /// The receiver forgets open alerts, so they must be sent again regularly.
    pub needs_renewal: bool,
}

type BuildSender = fn(&Table<'_>) -> Result<Arc<dyn Sender>, SettingsError>;

/// One configured receiver of some kind.
pub(crate) trait Sender: Debug + Send + Sync {
    /// Reads the secrets, to find what would fail at the first notification. It sends nothing.
    fn check(&self) -> Result<(), SettingsError>;

    /// Makes one attempt, and returns a short description of the response.
    fn send<'a>(&'a self, notification: &'a Notification<'a>) -> BoxFuture<'a, Result<String, SendError>>;
}

/// The way to reach a receiver: its kind and its settings.
#[derive(Clone, Debug)]
pub struct Channel {
    pub(crate) kind: &'static Kind,
    pub(crate) sender: Arc<dyn Sender>,
}

impl Channel {
    /// Returns the value of `type` in the settings.
    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    /// Whether what is sent stays open until it is resolved.
    pub fn keeps_incidents(&self) -> bool {
        self.kind.keeps_incidents
    }

    /// Whether the receiver groups alerts itself, and so must get no digests.
    pub fn groups_alerts(&self) -> bool {
        self.kind.groups_alerts
    }

    /// Whether open alerts must be sent again regularly.
    pub fn needs_renewal(&self) -> bool {
        self.kind.needs_renewal
    }

    /// Reads the secrets, to find what would fail at the first notification. It sends nothing.
    pub fn check(&self) -> Result<(), SettingsError> {
        self.sender.check()
    }
}

/// Makes one attempt, and returns a short description of the response, such as `HTTP 200 OK`.
pub async fn send(channel: &Channel, notification: &Notification<'_>) -> Result<String, SendError> {
    channel.sender.send(notification).await
}
