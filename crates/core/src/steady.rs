//! A time of day that never steps.
//!
//! A step forward would make every unread record old and delete history before its time; a step back would make old
//! figures look fresh. So time passes by the machine's uptime, and is only eased towards the system's clock.

use tidemark_types::Millis;

/// It gains or loses at most one part in this many.
const EASING: Millis = 20;

#[derive(Clone, Copy, Debug)]
pub struct SteadyClock {
    /// The time less the uptime.
    offset: Millis,
    eased_at: Millis,
}

impl SteadyClock {
    pub fn new(system: Millis, uptime: Millis) -> Self {
        Self { offset: system - uptime, eased_at: uptime }
    }

    pub fn read(&mut self, system: Millis, uptime: Millis) -> Millis {
        let allowance = (uptime - self.eased_at).max(0) / EASING;
        self.eased_at += allowance * EASING;
        self.offset += (system - uptime - self.offset).clamp(-allowance, allowance);
        uptime + self.offset
    }

    /// For a start after the system's clock was set back: history must go on from where it ends.
    pub fn keep_after(&mut self, time: Millis, uptime: Millis) {
        self.offset = self.offset.max(time - uptime);
    }
}

#[cfg(test)]
mod tests {
    use tidemark_types::{HOUR, SECOND};

    use super::*;

    #[test]
    fn a_step_either_way_is_eased_in_and_time_never_runs_back() {
        for step in [HOUR, -HOUR] {
            let mut clock = SteadyClock::new(0, 0);
            let times =
                Vec::from_iter((1..=21 * 3_600).map(|second| clock.read(second * SECOND + step, second * SECOND)));
            assert!(times.windows(2).all(|pair| (950..=1_050).contains(&(pair[1] - pair[0]))));
            assert_eq!((times[0].abs_diff(SECOND), times.last()), (50, Some(&(21 * HOUR + step))));
        }
    }
}
