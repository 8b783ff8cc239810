//! Whether a group's lag is being worked off, however large it is.

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, SECOND, Totals};

use super::cursor::Setting;

/// Clients commit every 5 s by default, so quick polls see no fall for a while.
const BETWEEN_COMMITS: Millis = 10 * SECOND;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drain {
    lag: Option<i64>,
    /// When the lag last fell, and from what.
    fell: Option<(Millis, i64)>,
}

impl Drain {
    /// It drains if it has just fallen, or if no record has waited longer than is `ordinary` for the group.
    pub fn observe(&mut self, totals: &Totals, ordinary: Millis, setting: &Setting) -> bool {
        let lag = totals.lag.filter(|_| totals.unknown_partitions == 0);
        if let Some((before, _)) = std::mem::replace(&mut self.lag, lag).zip(lag).filter(|(before, now)| now < before) {
            self.fell = Some((setting.now, before));
        }
        let lately = setting.watch_limit.max(BETWEEN_COMMITS);
        self.fell.is_some_and(|(at, from)| setting.now - at <= lately && totals.lag < Some(from))
            || totals.time_lag_ms <= Some(ordinary)
    }
}
