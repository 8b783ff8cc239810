//! The Tokio runtime for this crate's async libraries, so that its callers need no runtime.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot start a thread: {0}")]
pub struct RuntimeError(String);

/// Starts the runtime on first use. Its worker thread keeps a ZooKeeper session alive between polls.
pub fn runtime() -> Result<&'static Runtime, RuntimeError> {
    static RUNTIME: OnceLock<Result<Runtime, RuntimeError>> = OnceLock::new();
    let build = || Builder::new_multi_thread().worker_threads(1).thread_name("kafka-io").enable_all().build();
    RUNTIME.get_or_init(|| build().map_err(|error| RuntimeError(error.to_string()))).as_ref().map_err(Clone::clone)
}
