//! Waiting on conditions, and keeping tests apart by name.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub const DEADLINE: Duration = Duration::from_secs(90);
const PAUSE: Duration = Duration::from_millis(50);

/// Looks until what it sees is as wanted, and returns that. At the deadline it panics with the last thing seen.
#[track_caller]
pub fn eventually<T: Debug>(mut look: impl FnMut() -> T, is_wanted: impl Fn(&T) -> bool) -> T {
    let began = Instant::now();
    loop {
        let seen = look();
        if is_wanted(&seen) {
            return seen;
        }
        assert!(began.elapsed() < DEADLINE, "it never came to be; last seen: {seen:#?}");
        std::thread::sleep(PAUSE);
    }
}

/// A name that no other test has, here or in another process.
pub fn unique(stem: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("{stem}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// As `eventually`, for an attempt that must succeed.
#[track_caller]
pub fn insist<T: Debug, E: Debug>(attempt: impl FnMut() -> Result<T, E>, is_wanted: impl Fn(&T) -> bool) -> T {
    eventually(attempt, |outcome| outcome.as_ref().is_ok_and(&is_wanted)).expect("it succeeded")
}
