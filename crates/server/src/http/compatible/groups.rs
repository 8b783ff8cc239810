//! Reads a group for Burrow's and KafkaOffsetMonitor's routes.

use tidemark_adapters::CommitWindows;
use tidemark_core::PackedGroup;
use tidemark_engine::Engine;
use tidemark_engine::queries::snapshots;
use tidemark_types::{ApiError, ErrorCode, Group, Millis};

/// These response formats cannot mark figures as stale, so a stale group is an error.
pub fn ensure_current(group: &PackedGroup) -> Result<(), ApiError> {
    let summary = &group.summary;
    if summary.stale {
        let message = format!("group `{}` has no current figures: {}", summary.name, summary.reason);
        return Err(ApiError::new(ErrorCode::Unavailable, message));
    }
    Ok(())
}

/// Returns the group with its recent samples. If the store fails, the group is returned without them.
pub async fn load_with_windows(
    engine: &Engine,
    cluster: &str,
    group: &PackedGroup,
    at: Millis,
) -> (Group, CommitWindows) {
    let samples = snapshots::last_samples(engine, cluster, &group.summary.name, CommitWindows::SIZE, at).await;
    (snapshots::with_commit_times(engine, cluster, group), CommitWindows::new(samples.unwrap_or_default()))
}
