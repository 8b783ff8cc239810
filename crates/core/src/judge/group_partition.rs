//! The judge's state for one group in one partition, and the figures that follow from that state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Millis, Owner, Rates, Status};

use super::backlog::{Backlog, UnreadRange, backlog, backlog_without_commit, lag};
use super::context::PollContext;
use super::ownership::OwnerHistory;
use super::rates::{RateMeter, time_to_catch_up};
use super::rebalances::MemberChanges;
use super::skips::tracker::{ConsumerFacts, PartitionSkip, SkipInputs, SkipTracker};
use super::status::{Evidence, StatusSince};
use super::time_lag::{OldestUnread, TimeLag, time_lag};
use super::topic::LogState;
use super::trend::Trend;
use crate::{GroupPartition, LONGEST_COMMIT_INTERVAL, LogOffsets, Offset};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupPartitionState {
    pub committed: Option<Offset>,
    /// The commit has not changed since this time, or an earlier one.
    pub unchanged_since: Option<Millis>,
    /// The commit is the same as at the previous poll.
    pub is_unchanged: bool,
    pub ever_moved: bool,
    pub owner: Option<Arc<Owner>>,
    /// When the partition last went from having no owner to having one. Owners that come and go while the commit does
    /// not move do not change it.
    pub owned_since: Option<Millis>,
    pub owner_history: OwnerHistory,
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
    pub skips: SkipTracker,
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

/// How long records had waited when a commit moved forward.
pub struct EndedWait {
    /// The part of the wait in which the partition had no owner.
    pub without_owner: Millis,
    /// The whole wait, if the partition was healthy.
    pub while_healthy: Option<Millis>,
}

/// A poll calls these in order: `find_ended_wait`, `observe_owner`, `observe_skips`, `observe_commit`, `measure` and
/// `collect_evidence`.
impl GroupPartitionState {
    /// `None` unless the commit has moved forward.
    pub(super) fn find_ended_wait(&self, position: &GroupPartition, now: Millis) -> Option<EndedWait> {
        self.committed.filter(|before| position.committed > Some(*before))?;
        // After a purge, the oldest unread record is not the first that waited.
        let was_purged = self.skips.expired_records().max > 0;
        let arrived_by =
            if was_purged { self.unchanged_since } else { self.oldest_unread.map(|oldest| oldest.arrival.by) };
        let since = arrived_by.zip(self.unchanged_since).map_or(now, |(arrived, unchanged)| arrived.max(unchanged));
        Some(EndedWait {
            without_owner: (self.owned_since.unwrap_or(now) - since).max(0),
            while_healthy: (self.status_since.last_known() == Some(Status::Ok)).then_some(now - since),
        })
    }

    /// `is_owner_unknown` is whether a member whose assignment cannot be decoded may own the partition.
    pub(super) fn observe_owner(
        &mut self,
        position: &GroupPartition,
        assigned: Option<&Arc<Owner>>,
        is_owner_unknown: bool,
        changes: &MemberChanges,
        context: &PollContext,
    ) {
        if position.committed != self.committed {
            self.owner_history.while_stuck = None;
        }
        self.owner = self.owner_history.observe(self.owner.take(), assigned, changes, context);
        if self.owner.is_some() || is_owner_unknown {
            self.owned_since.get_or_insert(context.now);
        } else if !context.rebalancing && !self.owner_history.was_assigned_while_stuck() {
            self.owned_since = None;
        }
        self.ever_owned |= self.owner.is_some();
    }

    pub(super) fn consumer_facts(&self, is_owner_unknown: bool, now: Millis) -> ConsumerFacts {
        ConsumerFacts {
            status: self.status_since.last_known().filter(|_| self.status_since.unknown_since.is_none()),
            unchanged_for: now - self.unchanged_since.unwrap_or(now),
            ever_moved: self.ever_moved,
            was_seen_twice: self.is_unchanged,
            consume_rate: self.consume_rate.per_second(),
            recent_commit: self.consume_rate.window_starts.map(|[(_, offset), _]| offset),
            is_steadily_slow: self.status_since.last_known().is_some_and(Status::is_lagging)
                && self.trend.is_steady_or_growing(),
            is_owned: self.owner.is_some() || is_owner_unknown,
            new_owner_at: self.owner_history.changed_at.filter(|at| Some(*at) > self.unchanged_since),
        }
    }

    /// Skipped records were not consumed, so the consume rate starts again after them.
    pub(super) fn observe_skips(&mut self, inputs: &SkipInputs<'_>) -> Vec<PartitionSkip> {
        let skips = self.skips.observe(inputs);
        if !skips.is_empty() {
            self.consume_rate = RateMeter::default();
        }
        skips
    }

    pub(super) fn observe_commit(&mut self, position: &GroupPartition, context: &PollContext) {
        let now = context.now;
        self.is_unchanged = self.unchanged_since.is_some() && position.committed == self.committed;
        if !self.is_unchanged {
            self.ever_moved |= self.unchanged_since.is_some();
            self.unchanged_since = Some(now);
            self.first_end = None;
            if position.committed < self.committed || self.committed.is_none() {
                self.trend = Trend::default();
            }
        }
        // With an owner, an old commit on a quiet log and a wrong timestamp on a new record would look like a stall.
        let was_never_read = !self.ever_moved && !self.ever_owned && self.owned_since.is_none();
        if let Some(written_at) = position.untouched_since.filter(|_| was_never_read) {
            self.unchanged_since = self.unchanged_since.min(Some(written_at));
        }
        self.committed = position.committed;
        if let Some(committed) = position.committed {
            self.consume_rate.record(now, committed, context.rate_window);
        }
    }

    pub(super) fn has_just_moved(&self) -> bool {
        self.ever_moved && !self.is_unchanged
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
        let earlier_probe = self.skips.unread.and_then(|unread| unread.probe_after_expiry());
        let probe = earlier_probe.as_ref().or(position.probe.as_deref());
        let mut backlog = backlog(log, committed, self.is_unchanged, probe);
        backlog.records = (backlog.records - position.done_ahead).max(0);
        let from = UnreadRange::new(log, committed).from;
        let previous = self.oldest_unread.filter(|oldest| oldest.from == from && !oldest.was_no_record(probe, context));
        let find_oldest = || {
            Some(OldestUnread {
                from,
                offset: backlog.oldest,
                arrival: log_state.timeline.find_arrival(backlog.oldest)?,
            })
        };
        self.oldest_unread = if backlog.records > 0 { previous.or_else(find_oldest) } else { None };
        let time_lag = self
            .oldest_unread
            .map_or(TimeLag::NONE, |oldest| time_lag(oldest, probe, context.now, context.max_poll_gap));
        self.update_trend(backlog, time_lag, context);
        // A wrong timestamp must not make a record seem due.
        let wait = if context.expected_delay > 0 { time_lag.confirmed } else { time_lag.wait };
        Figures {
            lag: Some(lag(log.end, committed, position.done_ahead)),
            expired: log.start.map(|_| self.skips.expired_records().max),
            backlog,
            time_lag: Some(time_lag),
            waiting_since: self.waiting_since(context.now - wait, backlog, context),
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
            waiting_since: grew_at.and_then(|at| self.waiting_since(at, backlog, context)),
            rates: Rates { produce_rate: log_state.produce_rate.per_second(), ..Rates::default() },
        }
    }

    /// A wait does not include the expected delay, or time when a transaction blocked the consumer.
    fn waiting_since(&self, arrival: Millis, backlog: Backlog, context: &PollContext) -> Option<Millis> {
        let due_at = arrival.saturating_add(context.expected_delay);
        let since = Some(due_at).max(self.unchanged_since).max(self.blocked_at);
        since.filter(|since| *since <= context.now && backlog.records > context.allowed_lag)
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
        let commit_within =
            LONGEST_COMMIT_INTERVAL.min(context.thresholds.stall_after).max(2 * context.commit_interval);
        let normal_wait = commit_within + context.max_poll_gap;
        // Retention cannot overtake a consumer that stays at the end, however fast the start offset moves. Nor can
        // a purge that follows the commit.
        let data_loss_in_ms = consume_rate
            .filter(|_| lag.confirmed - context.expected_delay > normal_wait && !self.skips.purges_own_records())
            .filter(|_| !context.recovering || self.status_since.last_known() != Some(Status::Ok))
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
        let expired = self.skips.is_losing;
        let previous_status = self.status_since.last_known();
        let is_blocked = figures.backlog.records == 0 && figures.lag > Some(0) && self.committed <= log.stable;
        let blocked_for = log_state.open_transaction.filter(|_| is_blocked).map(|(_, since)| now - since);
        if blocked_for.is_some() {
            self.blocked_at = Some(now);
        }
        let while_stuck = self.owner_history.while_stuck.take();
        self.owner_history.while_stuck = figures.waiting_since.map(|_| while_stuck.unwrap_or_default());
        let trusts_timestamp = context.trusts_timestamps && self.is_unchanged && !self.ever_moved;
        let trusted_wait = figures
            .time_lag
            .filter(|_| self.committed.is_some())
            .map_or(0, |lag| if trusts_timestamp { lag.wait } else { lag.confirmed })
            .saturating_sub(context.expected_delay);
        let was_in_trouble = previous_status.is_some_and(Status::is_trouble);
        let is_unreported_loss = self.skips.just_lost.is_some() && previous_status != Some(Status::LosingData);
        Evidence {
            abandoned: false,
            ahead_twice: std::mem::replace(&mut self.was_ahead, ahead) && ahead,
            is_losing_data: ((std::mem::replace(&mut self.was_expired, expired) || was_in_trouble) && expired)
                || is_unreported_loss,
            blocked_for,
            within_allowed_lag: figures.backlog.records <= context.allowed_lag
                || (context.recovering && previous_status == Some(Status::Ok)),
            status_at_this_commit: previous_status.filter(|_| self.is_unchanged && !trusts_timestamp),
            has_consumer: self.owned_since.is_some() || self.owner_history.exits() > 1,
            waited_with_owner: figures.waiting_since.zip(self.owned_since).map(|(since, owned)| now - since.max(owned)),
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
