//! The judge's state for one group in one partition, and the figures that follow from that state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Millis, Owner, Rates, Status};

use super::backlog::{Backlog, UnreadRange, backlog, backlog_without_commit, lag};
use super::context::PollContext;
use super::rates::{RateMeter, time_to_catch_up};
use super::status::{Evidence, StatusSince};
use super::time_lag::{OldestUnread, TimeLag, time_lag};
use super::topic::LogState;
use super::trend::Trend;
use crate::{GroupPartition, LogOffsets, Offset};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupPartitionState {
    pub committed: Option<Offset>,
    /// The commit has not changed since this time, or an earlier one.
    pub unchanged_since: Option<Millis>,
    /// The commit is the same as at the previous poll.
    pub is_unchanged: bool,
    pub ever_moved: bool,
    pub owner: Option<Arc<Owner>>,
    /// When the partition last went from having no owner to having one.
    pub owned_since: Option<Millis>,
    pub ever_owned: bool,
    pub was_ahead: bool,
    pub was_expired: bool,
    /// The last poll at which only an open transaction lay between the commit and the end.
    pub blocked_at: Option<Millis>,
    pub oldest_unread: Option<OldestUnread>,
    /// For a partition with no commit: the end offset when the partition was assigned, and when the log first grew
    /// past that offset.
    pub first_end: Option<(Offset, Option<Millis>)>,
    pub consume_rate: RateMeter,
    pub trend: Trend,
    pub status_since: StatusSince,
}

/// A partition's figures at one poll.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub lag: Option<i64>,
    pub expired: Option<i64>,
    pub backlog: Backlog,
    pub time_lag: Option<TimeLag>,
    pub waiting_since: Option<Millis>,
    pub rates: Rates,
}

impl GroupPartitionState {
    /// If the commit moved forward, returns how long records had waited for that with no owner.
    pub(super) fn observe_commit(&mut self, position: &GroupPartition, context: &PollContext) -> Option<Millis> {
        let now = context.now;
        let advanced = position.committed > self.committed && self.committed.is_some();
        let ended_wait = advanced.then(|| self.ownerless_wait(now));
        self.is_unchanged = self.unchanged_since.is_some() && position.committed == self.committed;
        if !self.is_unchanged {
            self.ever_moved |= self.unchanged_since.is_some();
            self.unchanged_since = Some(now);
            if !advanced {
                self.trend = Trend::default();
            }
        }
        if let Some(written_at) = position.untouched_since.filter(|_| !self.ever_moved) {
            self.unchanged_since = self.unchanged_since.min(Some(written_at));
        }
        self.committed = position.committed;
        if let Some(committed) = position.committed {
            self.consume_rate.record(now, committed, context.rate_window);
        }
        ended_wait
    }

    pub(super) fn has_just_moved(&self) -> bool {
        self.ever_moved && !self.is_unchanged
    }

    fn ownerless_wait(&self, now: Millis) -> Millis {
        let arrived_by = self.oldest_unread.map(|oldest| oldest.arrival.by);
        let waiting_since = arrived_by.zip(self.unchanged_since).map(|(arrived, unchanged)| arrived.max(unchanged));
        waiting_since.map_or(0, |since| (self.owned_since.unwrap_or(now) - since).max(0))
    }

    /// During a rebalance, a partition keeps its last owner.
    pub(super) fn observe_owner(&mut self, owner: Option<&Arc<Owner>>, context: &PollContext) {
        if owner.is_some() || !context.rebalancing {
            self.owner = owner.cloned();
        }
        self.owned_since = self.owner.as_ref().map(|_| self.owned_since.unwrap_or(context.now));
        self.ever_owned |= self.owner.is_some();
    }

    /// For a recreated topic: drops the offsets of the old log, and keeps whether the group ever read the partition.
    pub(super) fn reset_offsets(&mut self) {
        *self = Self {
            ever_owned: self.ever_owned,
            ever_moved: self.ever_moved,
            status_since: self.status_since,
            ..Self::default()
        };
    }

    pub(super) fn measure(
        &mut self,
        position: &GroupPartition,
        log: LogOffsets,
        log_state: &LogState,
        context: &PollContext,
    ) -> Figures {
        let Some(committed) = position.committed else { return self.measure_without_commit(log, log_state, context) };
        let mut backlog = backlog(log, committed, self.is_unchanged, position.probe.as_deref());
        backlog.records = (backlog.records - position.done_ahead).max(0);
        let from = UnreadRange::new(log, committed).from;
        let previous = self.oldest_unread.filter(|oldest| oldest.from == from);
        let find_oldest = || {
            Some(OldestUnread {
                from,
                offset: backlog.oldest,
                arrival: log_state.timeline.find_arrival(backlog.oldest)?,
            })
        };
        self.oldest_unread = if backlog.records > 0 { previous.or_else(find_oldest) } else { None };
        let time_lag = self.oldest_unread.map_or(TimeLag::NONE, |oldest| {
            time_lag(oldest, position.probe.as_deref(), context.now, context.max_poll_gap)
        });
        self.update_trend(backlog, time_lag, context);
        Figures {
            lag: Some(lag(log.end, committed, position.done_ahead)),
            expired: log.start.map(|start| (start - committed).max(0)),
            backlog,
            time_lag: Some(time_lag),
            waiting_since: self.oldest_unread.and_then(|_| self.waiting_since(context.now - time_lag.wait)),
            rates: self.measure_rates(committed, backlog, time_lag, log_state, context),
        }
    }

    fn measure_without_commit(&mut self, log: LogOffsets, log_state: &LogState, context: &PollContext) -> Figures {
        let backlog = backlog_without_commit(log);
        let (first_end, grew_at) = self.first_end.get_or_insert((log.end, None));
        if log.end > *first_end {
            grew_at.get_or_insert(context.now);
        }
        let grew_at = grew_at.filter(|_| backlog.records > 0);
        let lower_bound = grew_at.map(|at| TimeLag::at_least(context.now - at));
        Figures {
            lag: None,
            expired: None,
            backlog,
            time_lag: if backlog.records == 0 { Some(TimeLag::NONE) } else { lower_bound },
            waiting_since: grew_at.and_then(|at| self.waiting_since(at)),
            rates: Rates { produce_rate: log_state.produce_rate.per_second(), ..Rates::default() },
        }
    }

    /// A wait does not include time before the consumer got the partition, or time when a transaction blocked it.
    fn waiting_since(&self, arrival: Millis) -> Option<Millis> {
        Some(arrival).max(self.unchanged_since).max(self.owned_since).max(self.blocked_at)
    }

    fn update_trend(&mut self, backlog: Backlog, time_lag: TimeLag, context: &PollContext) {
        let is_lower_bound = time_lag.certainty == Certainty::LowerBound;
        if !is_lower_bound && time_lag.wait < context.thresholds.max_wait / 4 {
            self.trend = Trend::default();
        } else if !self.is_unchanged {
            // A lower bound grows with the clock, whatever the consumer does.
            let time_lag = (!is_lower_bound).then_some(time_lag.wait);
            self.trend.record(context.now, backlog.records, time_lag, context.thresholds.max_wait);
        }
    }

    fn measure_rates(
        &self,
        committed: Offset,
        backlog: Backlog,
        lag: TimeLag,
        log_state: &LogState,
        context: &PollContext,
    ) -> Rates {
        let produce_rate = log_state.produce_rate.per_second();
        let consume_rate = self.consume_rate.per_second();
        let catch_up_ms = time_to_catch_up(backlog.records, produce_rate, consume_rate);
        // Retention cannot overtake a consumer that stays at the end, however fast the start offset moves.
        let data_loss_in_ms = consume_rate
            .filter(|_| lag.wait > context.max_poll_gap)
            .and_then(|rate| log_state.retention.time_to_overtake(context.now, committed, rate))
            .filter(|loss_in| catch_up_ms.is_none_or(|catch_up| *loss_in < catch_up));
        Rates { produce_rate, consume_rate, catch_up_ms, data_loss_in_ms }
    }

    pub(super) fn collect_evidence(
        &mut self,
        figures: &Figures,
        log: LogOffsets,
        log_state: &LogState,
        context: &PollContext,
    ) -> Evidence {
        let now = context.now;
        let ahead = self.committed > Some(log.end);
        let expired = figures.expired > Some(0);
        let is_blocked = figures.backlog.records == 0 && figures.lag > Some(0) && self.committed <= log.stable;
        let blocked_for = log_state.open_transaction.filter(|_| is_blocked).map(|(_, since)| now - since);
        if blocked_for.is_some() {
            self.blocked_at = Some(now);
        }
        let trusted_wait = figures
            .time_lag
            .filter(|_| self.committed.is_some())
            .map_or(0, |lag| if self.is_unchanged && !self.ever_moved { lag.wait } else { lag.confirmed });
        Evidence {
            abandoned: false,
            ahead_twice: std::mem::replace(&mut self.was_ahead, ahead) && ahead,
            expired_twice: std::mem::replace(&mut self.was_expired, expired) && expired,
            blocked_for,
            within_allowed_lag: figures.backlog.records <= context.allowed_lag
                || (context.recovering && self.status_since.last_known() == Some(Status::Ok)),
            owned: self.owner.is_some(),
            waited: figures.waiting_since.map(|since| now - since),
            time_lag: self.blocked_at.map_or(trusted_wait, |blocked_at| trusted_wait.min(now - blocked_at)),
            direction: self.trend.direction,
        }
    }

    /// Whether the commit is a leftover: the group has members, but none was ever seen to read this topic.
    pub(super) fn is_abandoned(&self, topic_is_unread: bool, context: &PollContext) -> bool {
        let untouched = !self.ever_owned && !self.ever_moved;
        let was_abandoned = self.status_since.last_known() == Some(Status::Abandoned);
        untouched && topic_is_unread && (was_abandoned || !context.rebalancing)
    }
}
