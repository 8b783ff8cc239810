//! The health of Tidemark's polling of each cluster, and the events of the live stream.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Millis;

/// The health of Tidemark's polling of one cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cluster {
    pub name: Arc<str>,
    /// Whether the figures are out of date, because the last poll failed or is too old.
    pub stale: bool,
    /// Null before the first poll has finished.
    pub last_poll: Option<LastPoll>,
    /// When the figures that are shown were read.
    pub as_of: Option<i64>,
    pub refresh_ms: i64,
    /// The age at which figures count as stale.
    pub stale_after_ms: i64,
    /// Whether the poll that is shown has been saved to the database.
    pub saved: bool,
    /// Why history is not being written.
    pub store_error: Option<String>,
    /// What Tidemark cannot see, and how to fix that.
    pub notices: Vec<Arc<str>>,
    /// Whether the list of groups may be incomplete. One of the `notices` gives the cause.
    #[serde(default)]
    pub groups_missing: bool,
    /// How many records of Kafka's internal topics were skipped, because they were malformed or of an unknown version.
    pub skipped_records: u64,
    pub counts: PollCounts,
}

/// Counts of polls since Tidemark started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PollCounts {
    pub polls: u64,
    pub failures: u64,
    /// Polls that took longer than the refresh period, and so delayed the next.
    pub overruns: u64,
}

impl Cluster {
    pub fn is_stale_at(&self, now: Millis) -> bool {
        self.stale || self.as_of.is_none_or(|as_of| now - as_of > self.stale_after_ms)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LastPoll {
    pub finished_at: i64,
    pub duration_ms: i64,
    pub error: Option<String>,
    /// The host and process that made the poll. Set only when replicas share a database.
    pub replica: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Clusters {
    pub clusters: Vec<Cluster>,
}

/// An event of the live stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Beat))]
pub struct StreamEvent {
    /// The time on the server's clock.
    pub now: i64,
    /// Whether there may be new figures since the last event.
    pub changed: bool,
    /// The version of the web app. An open page reloads when this value changes.
    pub version: String,
}

impl StreamEvent {
    /// A running server sends an event at least this often.
    pub const INTERVAL: Millis = 5_000;
}
