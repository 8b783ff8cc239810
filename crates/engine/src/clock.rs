//! The one clock that every stored and shown time comes from.

use std::sync::{LazyLock, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};
use tidemark_core::SteadyClock;
use tidemark_types::words::duration;
use tidemark_types::{Millis, Name, SECOND};

use crate::lock;

/// Each goes on while the machine sleeps.
#[cfg(target_os = "linux")]
const UPTIME: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const UPTIME: ClockId = ClockId::Monotonic;
const WORTH_TELLING: Millis = 30 * SECOND;

static CLOCK: LazyLock<Mutex<SteadyClock>> = LazyLock::new(|| Mutex::new(SteadyClock::new(system(), uptime())));

fn system() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

pub fn uptime() -> Millis {
    let time = clock_gettime(UPTIME);
    time.tv_sec * SECOND + time.tv_nsec as Millis / 1_000_000
}

pub fn now() -> Millis {
    lock(&CLOCK).read(system(), uptime())
}

pub fn keep_after(time: Millis) {
    lock(&CLOCK).keep_after(time, uptime());
}

pub fn notice() -> Option<Name> {
    let ahead = system() - now();
    (ahead.abs() > WORTH_TELLING).then(|| {
        let (span, way) = (duration(ahead.abs()), if ahead > 0 { "ahead of" } else { "behind" });
        format!(
            "The machine's clock has stepped, and is {span} {way} the times shown here, which close in on it slowly."
        )
        .into()
    })
}
