//! The one clock that every stored and shown time comes from. It never steps back.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};
use tidemark_core::SteadyClock;
use tidemark_types::formatting::format_duration;
use tidemark_types::{Millis, Name, SECOND};

use crate::mutex::lock;

/// A clock that keeps running while the machine sleeps.
#[cfg(target_os = "linux")]
const UPTIME: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const UPTIME: ClockId = ClockId::Monotonic;
/// A larger difference from the system clock gets a notice.
const MAX_UNREPORTED_SKEW: Millis = 30 * SECOND;

static CLOCK: LazyLock<Mutex<SteadyClock>> = LazyLock::new(|| Mutex::new(SteadyClock::new(system_time(), uptime())));

fn system_time() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, to_millis)
}

pub fn uptime() -> Millis {
    let time = clock_gettime(UPTIME);
    time.tv_sec * SECOND + time.tv_nsec as Millis / 1_000_000
}

pub fn now() -> Millis {
    lock(&CLOCK).read(system_time(), uptime())
}

/// Moves the clock forward to `time`, if it is earlier.
pub fn advance_to(time: Millis) {
    lock(&CLOCK).advance_to(time, uptime());
}

/// A notice for the pages, while this clock and the system clock differ.
pub fn skew_notice() -> Option<Name> {
    let skew = system_time() - now();
    if skew.abs() <= MAX_UNREPORTED_SKEW {
        return None;
    }
    let direction = if skew > 0 { "ahead of" } else { "behind" };
    let notice = format!(
        "The system clock has jumped, and is {} {direction} the times shown here. Tidemark adjusts to it slowly.",
        format_duration(skew.abs())
    );
    Some(notice.into())
}

pub fn to_millis(duration: Duration) -> Millis {
    duration.as_millis() as Millis
}

pub fn to_duration(millis: Millis) -> Duration {
    Duration::from_millis(millis.unsigned_abs())
}
