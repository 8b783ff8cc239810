//! A copy of the alert machine's state for requests, so that they need not wait for it.

use tidemark_types::{Alert, ReceiverHealth, Silence};

#[derive(Clone, Debug, Default)]
pub struct AlertsView {
    /// The pending and firing alerts. Their `silenced` is not set, because it depends on the time of the request.
    pub open: Vec<Alert>,
    /// Newest first. The store may not have them yet.
    pub recently_ended: Vec<Alert>,
    /// Includes those that have just ended.
    pub silences: Vec<Silence>,
    pub receivers: Vec<ReceiverHealth>,
    /// Whether another replica has different clusters in its settings.
    pub has_mismatched_replica: bool,
}
