//! A cluster's health together with its latest snapshot.

use std::sync::Arc;

use tidemark_types::{ApiError, Cluster, ErrorCode};

use super::RebalanceCounts;
use crate::Snapshot;

#[derive(Clone)]
pub struct ClusterView {
    pub health: Cluster,
    /// The snapshot of the last successful poll, however old it is.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Why the snapshot is stale, if it is.
    pub stale_cause: Option<Arc<str>>,
    pub rebalances: Arc<RebalanceCounts>,
}

impl ClusterView {
    /// The latest snapshot, even a stale one. Use it for names, which stay useful when figures do not.
    pub fn last_known(&self) -> Result<&Arc<Snapshot>, ApiError> {
        self.snapshot.as_ref().ok_or_else(|| self.unavailable("has not been read"))
    }

    /// The latest snapshot, or an error if it is stale.
    pub fn current(&self) -> Result<&Arc<Snapshot>, ApiError> {
        if self.health.stale { Err(self.unavailable("has no current figures")) } else { self.last_known() }
    }

    fn unavailable(&self, problem: &str) -> ApiError {
        let cause = self.stale_cause.as_deref().unwrap_or_default();
        ApiError::new(ErrorCode::Unavailable, format!("cluster `{}` {problem}: {cause}", self.health.name))
    }
}
