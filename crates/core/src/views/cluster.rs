//! All that is known of a cluster at one moment.

use std::sync::Arc;

use tidemark_types::{ApiError, Cluster, ErrorCode};

use crate::Snapshot;

#[derive(Clone)]
pub struct ClusterView {
    pub health: Cluster,
    /// The last good poll, however old.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Why that is not current.
    pub cause: Option<Arc<str>>,
}

impl ClusterView {
    /// For names, which stay useful when figures do not.
    pub fn last_known(&self) -> Result<&Arc<Snapshot>, ApiError> {
        self.snapshot.as_ref().ok_or_else(|| self.unavailable("has not been read"))
    }

    pub fn current(&self) -> Result<&Arc<Snapshot>, ApiError> {
        if self.health.stale { Err(self.unavailable("has no current figures")) } else { self.last_known() }
    }

    fn unavailable(&self, what: &str) -> ApiError {
        let cause = self.cause.as_deref().unwrap_or_default();
        ApiError::new(ErrorCode::Unavailable, format!("cluster `{}` {what}: {cause}", self.health.name))
    }
}
