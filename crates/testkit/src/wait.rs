//! Waits on conditions, and makes names that keep tests apart.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub const DEADLINE: Duration = Duration::from_secs(90);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Calls `fetch` until its value meets the condition, and returns that value. Panics with the last value at the
/// deadline.
#[track_caller]
pub fn eventually<T: Debug>(mut fetch: impl FnMut() -> T, condition: impl Fn(&T) -> bool) -> T {
    let started_at = Instant::now();
    loop {
        let value = fetch();
        if condition(&value) {
            return value;
        }
        assert!(started_at.elapsed() < DEADLINE, "timed out waiting for a condition; last value: {value:#?}");
        std::thread::sleep(RETRY_INTERVAL);
    }
}

/// Returns a name that no other test has, in this process or another.
pub fn unique_name(prefix: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Like `eventually`, but also retries while `attempt` returns an error.
#[track_caller]
pub fn eventually_ok<T: Debug, E: Debug>(attempt: impl FnMut() -> Result<T, E>, condition: impl Fn(&T) -> bool) -> T {
    eventually(attempt, |result| result.as_ref().is_ok_and(&condition)).expect("the attempt succeeded")
}
