use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Certainty, Status};

/// One partition as one group reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Partition {
    pub topic: Arc<str>,
    pub partition: i32,
    /// The next offset to read; null with no commit.
    pub committed: Option<i64>,
    /// The oldest retained offset.
    pub start: Option<i64>,
    /// The high watermark.
    pub end: Option<i64>,
    /// `end - committed`, never below 0.
    pub lag: Option<i64>,
    /// Offsets removed before the group read them.
    pub expired: Option<i64>,
    /// Records that the group could still read.
    pub backlog: Option<i64>,
    /// Whether `backlog` is a count rather than an upper bound.
    pub exact: bool,
    /// How long the oldest unread record has waited.
    pub time_lag_ms: Option<i64>,
    pub time_lag_certainty: Option<Certainty>,
    #[serde(flatten)]
    pub pace: Pace,
    pub status: Status,
    /// When the status began.
    pub since: Option<i64>,
    pub reason: Cow<'static, str>,
    /// Why there is no current reading.
    pub error: Option<Arc<str>>,
    pub owner: Option<Arc<Owner>>,
    /// Since when a backlog has waited with the commit standing still.
    pub waiting_since: Option<i64>,
    /// Known only while `__consumer_offsets` is followed.
    pub last_commit_at: Option<i64>,
    /// The text that the consumer stored with its commit.
    pub commit_metadata: Option<Arc<str>>,
}

/// Rates, and where they lead if they hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Pace {
    /// Offsets written a second.
    pub produce_rate: Option<f64>,
    /// Offsets committed a second.
    pub consume_rate: Option<f64>,
    /// Time until the backlog is gone; null unless it shrinks.
    pub catch_up_ms: Option<i64>,
    /// Time until retention overtakes the commit; null unless it gains on it.
    pub data_loss_in_ms: Option<i64>,
}

// Part of the stored format, in every roster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Owner {
    pub member_id: Arc<str>,
    pub client_id: Arc<str>,
    /// As Kafka reports it, with the leading slash.
    pub host: Arc<str>,
}

impl Owner {
    /// One of which only a name is known, as in ZooKeeper.
    pub fn named(name: &str) -> Self {
        Self { member_id: name.into(), client_id: name.into(), host: "".into() }
    }

    pub fn address(&self) -> &str {
        self.host.trim_start_matches('/')
    }
}

impl std::fmt::Display for Owner {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.address() {
            "" => out.write_str(&self.client_id),
            address => write!(out, "{} on {address}", self.client_id),
        }
    }
}
