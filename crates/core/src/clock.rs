//! A wall clock that never jumps.
//!
//! A jump forward would make every unread record look old, and would delete history too early. A jump back would make
//! old figures look fresh. So this clock advances with the machine's uptime, and slews gradually to the system clock.

use tidemark_types::Millis;

/// The clock gains or loses at most 1 ms in this many milliseconds.
const SLEW_DIVISOR: Millis = 20;

#[derive(Clone, Copy, Debug)]
pub struct SteadyClock {
    /// The clock's time minus the uptime.
    offset: Millis,
    slewed_at: Millis,
}

impl SteadyClock {
    pub fn new(system: Millis, uptime: Millis) -> Self {
        Self { offset: system - uptime, slewed_at: uptime }
    }

    pub fn read(&mut self, system: Millis, uptime: Millis) -> Millis {
        let max_correction = (uptime - self.slewed_at).max(0) / SLEW_DIVISOR;
        self.slewed_at += max_correction * SLEW_DIVISOR;
        self.offset += (system - uptime - self.offset).clamp(-max_correction, max_correction);
        uptime + self.offset
    }

    /// Moves the clock forward to `time` if it is behind. After a restart with a system clock that was set back,
    /// history must continue from its last poll.
    pub fn advance_to(&mut self, time: Millis, uptime: Millis) {
        self.offset = self.offset.max(time - uptime);
    }
}

#[cfg(test)]
mod tests {
    use tidemark_types::{HOUR, SECOND};

    use super::*;

    #[test]
    fn a_jump_of_the_system_clock_is_applied_gradually_and_time_never_goes_back() {
        for step in [HOUR, -HOUR] {
            let mut clock = SteadyClock::new(0, 0);
            let times =
                Vec::from_iter((1..=21 * 3_600).map(|second| clock.read(second * SECOND + step, second * SECOND)));
            assert!(times.windows(2).all(|pair| (950..=1_050).contains(&(pair[1] - pair[0]))));
            assert_eq!((times[0].abs_diff(SECOND), times.last()), (50, Some(&(21 * HOUR + step))));
        }
    }
}
