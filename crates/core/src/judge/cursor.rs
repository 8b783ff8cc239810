//! What judging remembers of one group in one partition, and the figures that follow from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Millis, Owner, Pace, Status};

use super::backlog::{Backlog, Unread, backlog, backlog_without_commit, lag};
use super::pace::{Meter, catch_up_in};
use super::status::{Evidence, Long, Tenure};
use super::time_lag::{Oldest, TimeLag, time_lag};
use super::topic::LogMemory;
use super::trend::Trend;
use crate::{Cursor, Log, Offset};

/// What holds for all of a group's partitions at one poll.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub now: Millis,
    pub watch_limit: Millis,
    pub rate_window: Millis,
    pub long: Long,
    pub allowed_lag: i64,
    /// Also while the members cannot be seen: either way, an owner that is missing has not left.
    pub rebalancing: bool,
    /// The group or one of its partitions has only just come back into view.
    pub recovering: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CursorMemory {
    committed: Option<Offset>,
    /// The commit has been the same since then, at least.
    still_since: Option<Millis>,
    /// The commit was the same at the poll before.
    stands_still: bool,
    ever_moved: bool,
    pub owner: Option<Arc<Owner>>,
    /// When it last went from having no owner to having one.
    owned_since: Option<Millis>,
    pub ever_owned: bool,
    was_ahead: bool,
    was_expired: bool,
    /// The last poll at which an open transaction was all that lay ahead.
    held_at: Option<Millis>,
    oldest: Option<Oldest>,
    /// With no commit: the end when it was assigned, and when that was first exceeded.
    first_end: Option<(Offset, Option<Millis>)>,
    consumed: Meter,
    trend: Trend,
    pub tenure: Tenure,
}

/// A partition's figures at one poll.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub lag: Option<i64>,
    pub expired: Option<i64>,
    pub backlog: Backlog,
    pub time_lag: Option<TimeLag>,
    pub waiting_since: Option<Millis>,
    pub pace: Pace,
}

impl CursorMemory {
    /// If the commit moved forward, returns how long records had waited for that with no owner.
    pub fn observe_commit(&mut self, cursor: &Cursor, setting: &Setting) -> Option<Millis> {
        let now = setting.now;
        let advanced = cursor.committed > self.committed && self.committed.is_some();
        let ended_wait = advanced.then(|| self.ownerless_wait(now));
        self.stands_still = self.still_since.is_some() && cursor.committed == self.committed;
        if !self.stands_still {
            self.ever_moved |= self.still_since.is_some();
            self.still_since = Some(now);
            if !advanced {
                self.trend = Trend::default();
            }
        }
        if let Some(written) = cursor.untouched_since.filter(|_| !self.ever_moved) {
            self.still_since = self.still_since.min(Some(written));
        }
        self.committed = cursor.committed;
        if let Some(committed) = cursor.committed {
            self.consumed.record(now, committed, setting.rate_window);
        }
        ended_wait
    }

    pub fn has_just_moved(&self) -> bool {
        self.ever_moved && !self.stands_still
    }

    fn ownerless_wait(&self, now: Millis) -> Millis {
        let waiting_since = self.oldest.map(|oldest| oldest.arrival.by).zip(self.still_since).map(|(a, b)| a.max(b));
        waiting_since.map_or(0, |since| (self.owned_since.unwrap_or(now) - since).max(0))
    }

    /// Ownership holds through a rebalance.
    pub fn observe_owner(&mut self, owner: Option<&Arc<Owner>>, setting: &Setting) {
        if owner.is_some() || !setting.rebalancing {
            self.owner = owner.cloned();
        }
        self.owned_since = self.owner.as_ref().map(|_| self.owned_since.unwrap_or(setting.now));
        self.ever_owned |= self.owner.is_some();
    }

    /// Keeps who has read the partition, and forgets offsets that belonged to another log.
    pub fn forget_offsets(&mut self) {
        *self =
            Self { ever_owned: self.ever_owned, ever_moved: self.ever_moved, tenure: self.tenure, ..Self::default() };
    }

    pub fn measure(&mut self, cursor: &Cursor, log: Log, history: &LogMemory, setting: &Setting) -> Figures {
        let Some(committed) = cursor.committed else { return self.measure_without_commit(log, history, setting) };
        let mut backlog = backlog(log, committed, self.stands_still, cursor.probe.as_deref());
        backlog.records = (backlog.records - cursor.done_ahead).max(0);
        let from = Unread::of(log, committed).from;
        let remembered = self.oldest.filter(|oldest| oldest.from == from);
        let found =
            || Some(Oldest { from, offset: backlog.oldest, arrival: history.timeline.bracket(backlog.oldest)? });
        self.oldest = if backlog.records > 0 { remembered.or_else(found) } else { None };
        let time_lag = self.oldest.map_or(TimeLag::NONE, |oldest| {
            time_lag(oldest, cursor.probe.as_deref(), setting.now, setting.watch_limit)
        });
        self.follow_trend(backlog, time_lag, setting);
        Figures {
            lag: Some(lag(log.end, committed, cursor.done_ahead)),
            expired: log.start.map(|start| (start - committed).max(0)),
            backlog,
            time_lag: Some(time_lag),
            waiting_since: self.oldest.and_then(|_| self.waiting_since(setting.now - time_lag.wait)),
            pace: self.pace(committed, backlog, time_lag, history, setting),
        }
    }

    fn measure_without_commit(&mut self, log: Log, history: &LogMemory, setting: &Setting) -> Figures {
        let backlog = backlog_without_commit(log);
        let (first_end, grew_at) = self.first_end.get_or_insert((log.end, None));
        if log.end > *first_end {
            grew_at.get_or_insert(setting.now);
        }
        let grew_at = grew_at.filter(|_| backlog.records > 0);
        let at_least = grew_at.map(|at| TimeLag::at_least(setting.now - at));
        Figures {
            lag: None,
            expired: None,
            backlog,
            time_lag: if backlog.records == 0 { Some(TimeLag::NONE) } else { at_least },
            waiting_since: grew_at.and_then(|at| self.waiting_since(at)),
            pace: Pace { produce_rate: history.produced.per_second(), ..Pace::default() },
        }
    }

    /// A reader cannot be blamed for time before it took the partition, or while a transaction held it back.
    fn waiting_since(&self, arrival: Millis) -> Option<Millis> {
        Some(arrival).max(self.still_since).max(self.owned_since).max(self.held_at)
    }

    fn follow_trend(&mut self, backlog: Backlog, time_lag: TimeLag, setting: &Setting) {
        let is_bound = time_lag.certainty == Certainty::LowerBound;
        if !is_bound && time_lag.wait < setting.long.patience / 4 {
            self.trend = Trend::default();
        } else if !self.stands_still {
            // A lower bound grows with the clock, whatever the reader does.
            let time_lag = (!is_bound).then_some(time_lag.wait);
            self.trend.record(setting.now, backlog.records, time_lag, setting.long.patience);
        }
    }

    fn pace(&self, committed: Offset, backlog: Backlog, lag: TimeLag, history: &LogMemory, setting: &Setting) -> Pace {
        let (produce_rate, consume_rate) = (history.produced.per_second(), self.consumed.per_second());
        let catch_up_ms = catch_up_in(backlog.records, produce_rate, consume_rate);
        // Retention cannot overtake a reader that stays at the end, however fast the start moves.
        let data_loss_in_ms = consume_rate
            .filter(|_| lag.wait > setting.watch_limit)
            .and_then(|rate| history.erosion.overtakes_in(setting.now, committed, rate))
            .filter(|loss_in| catch_up_ms.is_none_or(|catch_up| *loss_in < catch_up));
        Pace { produce_rate, consume_rate, catch_up_ms, data_loss_in_ms }
    }

    pub fn weigh(&mut self, figures: &Figures, log: Log, history: &LogMemory, setting: &Setting) -> Evidence {
        let now = setting.now;
        let ahead = self.committed > Some(log.end);
        let expired = figures.expired > Some(0);
        let is_held = figures.backlog.records == 0 && figures.lag > Some(0) && self.committed <= log.stable;
        let held_for = history.held.filter(|_| is_held).map(|(_, since)| now - since);
        if held_for.is_some() {
            self.held_at = Some(now);
        }
        let trusted_wait = figures
            .time_lag
            .filter(|_| self.committed.is_some())
            .map_or(0, |lag| if self.stands_still && !self.ever_moved { lag.wait } else { lag.witnessed });
        Evidence {
            abandoned: false,
            ahead_twice: std::mem::replace(&mut self.was_ahead, ahead) && ahead,
            expired_twice: std::mem::replace(&mut self.was_expired, expired) && expired,
            held_for,
            within_allowance: figures.backlog.records <= setting.allowed_lag
                || (setting.recovering && self.tenure.last_known() == Some(Status::Ok)),
            owned: self.owner.is_some(),
            waited: figures.waiting_since.map(|since| now - since),
            time_lag: self.held_at.map_or(trusted_wait, |held_at| trusted_wait.min(now - held_at)),
            direction: self.trend.direction,
        }
    }

    /// Whether a partition of a topic that no member of a live group reads is a leftover.
    pub fn is_abandoned(&self, topic_is_unread: bool, setting: &Setting) -> bool {
        let untouched = !self.ever_owned && !self.ever_moved;
        let was_abandoned = self.tenure.last_known() == Some(Status::Abandoned);
        untouched && topic_is_unread && (was_abandoned || !setting.rebalancing)
    }
}
