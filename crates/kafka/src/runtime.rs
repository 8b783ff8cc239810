//! The few things in this crate that are async run here, so that its callers need no runtime.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

/// Made at its first use. It has a thread of its own, which keeps a ZooKeeper session alive between polls.
pub fn runtime() -> Result<&'static Runtime, String> {
    static RUNTIME: OnceLock<Result<Runtime, String>> = OnceLock::new();
    let build = || Builder::new_multi_thread().worker_threads(1).thread_name("kafka-io").enable_all().build();
    RUNTIME
        .get_or_init(|| build().map_err(|error| format!("cannot start a thread: {error}")))
        .as_ref()
        .map_err(Clone::clone)
}
