//! A receiver, and the interface that each kind of receiver implements.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tidemark_types::Name;

use crate::notification::Notification;
use crate::outcome::{SendError, Sent};
use crate::table::{SettingsError, Table};
use crate::timeout::DEFAULT_TIMEOUT;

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
    /// The keys that its table may have, besides `name`, `type` and `timeout`.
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

    /// Makes one attempt, which must end within `timeout`. Each kind applies the limit itself, because only it knows
    /// what had been delivered when the time ran out.
    fn send<'a>(
        &'a self,
        notification: &'a Notification<'a>,
        timeout: Duration,
    ) -> BoxFuture<'a, Result<Sent, SendError>>;
}

/// The way to reach a receiver: its kind and its settings.
#[derive(Clone, Debug)]
pub struct Channel {
    kind: &'static Kind,
    sender: Arc<dyn Sender>,
    /// The receiver's `timeout` key.
    own_timeout: Option<Duration>,
    default_timeout: Duration,
}

impl Channel {
    pub(crate) fn new(kind: &'static Kind, sender: Arc<dyn Sender>, own_timeout: Option<Duration>) -> Self {
        Self { kind, sender, own_timeout, default_timeout: DEFAULT_TIMEOUT }
    }

    /// Sets the timeout, unless the receiver's own `timeout` key did.
    pub fn with_default_timeout(self, default_timeout: Duration) -> Self {
        Self { default_timeout, ..self }
    }

    /// Returns the limit on one whole attempt.
    pub fn timeout(&self) -> Duration {
        self.own_timeout.unwrap_or(self.default_timeout)
    }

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

/// Makes one attempt, which ends within the channel's timeout.
pub async fn send(channel: &Channel, notification: &Notification<'_>) -> Result<Sent, SendError> {
    channel.sender.send(notification, channel.timeout()).await
}
