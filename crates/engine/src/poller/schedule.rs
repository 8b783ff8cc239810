//! When the next poll is due, and how long polls usually take.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The median duration is taken over this many polls.
const RECENT_POLLS: usize = 5;

pub struct Schedule {
    pub refresh: Duration,
    pub next_poll_at: Instant,
    /// Newest first.
    recent_durations: VecDeque<Duration>,
}

impl Schedule {
    /// The first poll is due at `now`.
    pub fn new(refresh: Duration, now: Instant) -> Self {
        Self { refresh, next_poll_at: now, recent_durations: VecDeque::new() }
    }

    /// Polls keep a fixed rate. A poll that overruns delays the next, so two never overlap.
    pub fn plan_next_poll(&mut self, started_at: Instant, ended_at: Instant) {
        // After a time of mirroring, `next_poll_at` is far in the past. The missed polls are not made up.
        let is_far_behind = started_at - self.next_poll_at > self.refresh;
        let was_due_at = if is_far_behind { started_at } else { self.next_poll_at };
        self.next_poll_at = (was_due_at + self.refresh).max(ended_at);
    }

    /// Adds a successful poll, and returns the median duration of the recent ones.
    pub fn add_duration(&mut self, duration: Duration) -> Duration {
        self.recent_durations.truncate(RECENT_POLLS - 1);
        self.recent_durations.push_front(duration);
        let mut sorted = Vec::from(self.recent_durations.clone());
        sorted.sort_unstable();
        sorted[sorted.len() / 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With a refresh of 10 s and a first poll due at 0, returns the second at which the next is due.
    fn next_poll_after(started: u64, ended: u64) -> u64 {
        let zero = Instant::now();
        let mut schedule = Schedule::new(Duration::from_secs(10), zero);
        schedule.plan_next_poll(zero + Duration::from_secs(started), zero + Duration::from_secs(ended));
        (schedule.next_poll_at - zero).as_secs()
    }

    #[test]
    fn a_late_start_does_not_shift_later_polls() {
        assert_eq!(next_poll_after(2, 3), 10);
    }

    #[test]
    fn an_overrun_delays_the_next_poll() {
        assert_eq!(next_poll_after(0, 14), 14);
    }

    #[test]
    fn missed_polls_are_not_made_up() {
        assert_eq!(next_poll_after(300, 301), 310);
    }

    #[test]
    fn one_slow_poll_does_not_change_the_median() {
        let mut schedule = Schedule::new(Duration::from_secs(10), Instant::now());
        let medians =
            [1, 1, 60, 1, 60, 60].map(|seconds| schedule.add_duration(Duration::from_secs(seconds)).as_secs());
        assert_eq!(medians, [1, 1, 1, 1, 1, 60]);
    }
}
