//! Decides whether a group is reducing its lag, however large the lag is.

use tidemark_types::{Millis, SECOND, Totals};

use super::context::PollContext;

/// Clients commit every 5 s by default, so frequent polls may see no fall in lag for several seconds.
const MIN_WINDOW: Millis = 10 * SECOND;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Drain {
    pub lag: Option<i64>,
    /// When the lag last fell, and its value before that fall.
    pub last_fall: Option<(Millis, i64)>,
}

impl Drain {
    /// Returns whether the lag is draining: it has just fallen, or no record has waited longer than `normal_wait`.
    pub(super) fn observe(&mut self, totals: &Totals, normal_wait: Millis, context: &PollContext) -> bool {
        let lag = totals.lag.filter(|_| totals.unknown_partitions == 0);
        if let Some((before, _)) = std::mem::replace(&mut self.lag, lag).zip(lag).filter(|(before, now)| now < before) {
            self.last_fall = Some((context.now, before));
        }
        let window = context.max_poll_gap.max(MIN_WINDOW);
        self.last_fall.is_some_and(|(at, from)| context.now - at <= window && totals.lag < Some(from))
            || totals.time_lag_ms <= Some(normal_wait)
    }
}
