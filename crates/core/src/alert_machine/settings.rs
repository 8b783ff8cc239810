//! What the alert machine knows about its clusters and receivers.

use std::sync::Arc;

use tidemark_types::{Millis, Name};

use crate::Filter;
use crate::alerts::Policy;
use crate::leases::LeaseId;

#[derive(Clone, Debug)]
pub struct ClusterSpec {
    pub name: Name,
    pub lease_id: LeaseId,
    pub refresh: Millis,
    pub groups: Filter,
    pub topics: Filter,
}

/// The settings that can be reloaded.
#[derive(Clone, Debug, Default)]
pub struct AlertSettings {
    pub policy: Arc<Policy>,
    pub receivers: Vec<ReceiverSpec>,
    pub heartbeat_every: Option<Millis>,
}

#[derive(Clone, Debug, Default)]
pub struct ReceiverSpec {
    pub name: Name,
    pub kind: &'static str,
    /// The limit on one attempt to send.
    pub timeout: Millis,
    /// It groups alerts and reminds by itself, and knows an alert by its labels.
    pub groups_alerts: bool,
    /// It forgets, so firing alerts and recent resolutions are sent again regularly.
    pub needs_renewal: bool,
}
