//! Decides which unread records one group's commit has passed in one partition.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, RecordCount, SkipCause, SkippedRange, Status};

use super::unread::UnreadRecords;
use crate::judge::context::PollContext;
use crate::judge::topic::LogState;
use crate::{CommitJump, GroupPartition, LONGEST_COMMIT_INTERVAL, LogOffsets, Offset};

/// A commit that moves this often with no member belongs to a consumer that assigns its own partitions.
const SELF_ASSIGNED_MOVES: u8 = 3;
/// A consumer does not become this many times faster from one commit to the next.
const MAX_SPEED_UP: f64 = 3.0;
/// This many deletions of one kind in a row outweigh those of the other kind.
const MAX_RETENTION_EVIDENCE: i8 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SkipTracker {
    /// As of the last poll that could read the log. It stays if the commit is deleted.
    pub unread: Option<UnreadRecords>,
    /// Since when the partition has been seen without the commit of `unread`.
    pub commit_missing_since: Option<Millis>,
    /// Records after the commit have expired, and nothing suggests that the consumer read them first.
    pub is_losing: bool,
    /// The expired records that the commit passed at this poll.
    pub just_lost: Option<RecordCount>,
    /// Above 0 if the log's start moves regardless of the commit, as with retention. Below 0 if it follows the
    /// commit, as when Kafka Streams deletes what it has read.
    pub retention_evidence: i8,
    /// The commit was near the end of the log when it last moved.
    pub was_caught_up: bool,
    /// How far the commit last moved by reading.
    pub last_advance: i64,
    pub moves_without_members: u8,
    /// The time of the last `CommitJump` that was handled.
    pub last_jump_at: Option<Millis>,
    /// The offsets that were reported last. They are not reported again, unless the commit goes back.
    pub last_skip: Option<(Offset, Offset)>,
    /// The group had read up to this offset before a rewind.
    pub read_until: Offset,
}

/// Unread records that a commit has passed.
#[derive(Clone, Copy, Debug)]
pub struct PartitionSkip {
    pub cause: SkipCause,
    pub certain: bool,
    pub range: SkippedRange,
    pub records: RecordCount,
}

/// The consumer of a partition as the previous poll left it, with the owner of this poll.
#[derive(Clone, Copy)]
pub struct ConsumerFacts {
    /// `None` if it was unknown.
    pub status: Option<Status>,
    pub unchanged_for: Millis,
    pub ever_moved: bool,
    /// The previous poll was not the first that saw the commit.
    pub was_seen_twice: bool,
    pub consume_rate: Option<f64>,
    /// The commit at the start of the period that `consume_rate` covers.
    pub recent_commit: Option<Offset>,
    /// It has been behind for several commits, and is not catching up.
    pub is_steadily_slow: bool,
    pub is_owned: bool,
    /// The poll that first saw the owner, if that was after the commit last moved.
    pub new_owner_at: Option<Millis>,
}

pub struct SkipInputs<'a> {
    pub position: &'a GroupPartition,
    pub log: LogOffsets,
    pub log_state: &'a LogState,
    /// The topic is one that the group's Kafka Streams application purges.
    pub is_repartition_topic: bool,
    pub consumer: ConsumerFacts,
    pub poll: &'a PollContext,
}

impl SkipInputs<'_> {
    /// Whether a consumer may be reading the partition.
    fn has_consumer(&self) -> bool {
        self.consumer.is_owned || self.poll.rebalancing || !self.poll.membership.is_expected
    }
}

impl SkipTracker {
    pub(in crate::judge) fn observe(&mut self, inputs: &SkipInputs<'_>) -> Vec<PartitionSkip> {
        let SkipInputs { position, log, poll, .. } = *inputs;
        let jump = position.jump.as_deref().copied().filter(|jump| Some(jump.at) > self.last_jump_at);
        self.last_jump_at = self.last_jump_at.max(jump.map(|jump| jump.at));
        self.read_until = self.read_until.min(log.end);
        self.just_lost = None;
        if poll.membership.has_settled_members {
            self.moves_without_members = 0;
        }
        let mut skips = Vec::new();
        match (self.unread, position.committed) {
            (Some(before), Some(commit)) => {
                let is_known = self.commit_missing_since.is_some();
                let jump = jump.filter(|jump| jump.at >= poll.watched_since || (jump.was_deleted && is_known));
                self.observe_commit(before, commit, jump, inputs, &mut skips);
            }
            (Some(before), None) => self.observe_missing_commit(before, inputs, &mut skips),
            (None, _) => {}
        }
        self.is_losing = position.committed.is_some_and(|commit| self.update_unread(commit, inputs));
        skips
    }

    /// Continues from a commit that was deleted. Only a new move of the log's start can show that it is retention.
    pub(in crate::judge) fn recall(&mut self, unread: UnreadRecords, now: Millis) {
        self.unread = Some(unread);
        self.commit_missing_since = Some(now);
        self.retention_evidence = -MAX_RETENTION_EVIDENCE;
    }

    pub(in crate::judge) fn assigns_itself(&self) -> bool {
        self.moves_without_members >= SELF_ASSIGNED_MOVES
    }

    /// One deletion near the commit may be chance.
    pub(in crate::judge) fn purges_own_records(&self) -> bool {
        self.retention_evidence < -1
    }

    /// The most records after the commit that have expired.
    pub(in crate::judge) fn expired_records(&self) -> RecordCount {
        self.unread
            .filter(|_| self.commit_missing_since.is_none())
            .map(|unread| unread.expired_records)
            .unwrap_or_default()
    }

    /// Returns whether records are being lost.
    fn update_unread(&mut self, commit: Offset, inputs: &SkipInputs<'_>) -> bool {
        let unchanged = self.unread.filter(|unread| unread.commit == commit);
        let mut unread = unchanged.unwrap_or(UnreadRecords::new(commit));
        // On an idle transactional topic, retention leaves the commit one offset before the start: the last marker.
        if self.unread.is_none() && inputs.log.start == commit.checked_add(1) {
            unread.expired_offsets = 1;
        }
        unread.observe_start(inputs.log.start.unwrap_or(unread.first_retained()), inputs.has_consumer());
        unread.observe_probe(inputs.position.probe.as_deref());
        let unchanged_for = if unchanged.is_some() { inputs.consumer.unchanged_for } else { 0 };
        if unchanged.is_none() {
            let SkipInputs { log_state, poll, .. } = inputs;
            let recent_end = log_state
                .timeline
                .end_before(poll.now - poll.commit_interval.min(LONGEST_COMMIT_INTERVAL) - 3 * poll.refresh / 2);
            // The last offset may be a transaction marker.
            self.was_caught_up = self.unread.is_some() && recent_end.is_some_and(|end| commit >= end - 1);
        }
        self.unread = Some(unread);
        unread.expired_records.max > 0 && !self.may_have_read_ahead(unchanged_for, inputs)
    }

    /// A consumer that keeps up has read what it will commit next. So a purge up to the end of the log takes nothing
    /// from it, as long as that commit comes on time.
    fn may_have_read_ahead(&self, unchanged_for: Millis, inputs: &SkipInputs<'_>) -> bool {
        let SkipInputs { consumer, poll, .. } = inputs;
        let is_on_time = unchanged_for <= 2 * (poll.commit_interval.min(LONGEST_COMMIT_INTERVAL) + poll.refresh);
        self.was_caught_up && inputs.has_consumer() && is_on_time && consumer.status == Some(Status::Ok)
    }

    fn observe_commit(
        &mut self,
        mut before: UnreadRecords,
        commit: Offset,
        jump: Option<CommitJump>,
        inputs: &SkipInputs<'_>,
        skips: &mut Vec<PartitionSkip>,
    ) {
        let deletion = jump.filter(|jump| jump.was_deleted);
        let was_deleted = self.commit_missing_since.is_some() || deletion.is_some();
        if let Some(jump) = deletion.filter(|jump| jump.from > before.commit) {
            // The group committed again between the last poll and the deletion.
            before = UnreadRecords { probe: before.probe, ..UnreadRecords::new(jump.from) };
        }
        self.observe_rewind(before.commit, commit);
        let loss = self.find_loss(&mut before, commit, was_deleted, inputs);
        self.just_lost =
            loss.map(|loss| if loss.certain { loss.records } else { RecordCount { min: 0, ..loss.records } });
        skips.extend(loss);
        let is_out_of_range = loss.is_some() && inputs.log.start <= Some(commit);
        if let Some((offsets, certain)) = self.find_reset(before.commit, commit, jump, inputs) {
            skips.extend(self.report(SkipCause::Reset, certain, offsets, &before, inputs));
        } else if was_deleted || is_out_of_range {
            let cause = if was_deleted { SkipCause::CommitDeleted } else { SkipCause::OutOfRange };
            let offsets = deletion.map_or(before.commit..commit, |jump| jump.from..jump.to);
            let offsets = self.skipped_by_auto_reset(offsets, inputs);
            skips.extend(offsets.and_then(|offsets| self.report(cause, false, offsets, &before, inputs)));
        }
        if commit != before.commit {
            self.last_advance = if skips.is_empty() { (commit - before.commit).max(0) } else { 0 };
        }
        self.commit_missing_since = None;
    }

    /// The expired records that the commit has passed. `before` gets the log's new start.
    fn find_loss(
        &mut self,
        before: &mut UnreadRecords,
        commit: Offset,
        was_deleted: bool,
        inputs: &SkipInputs<'_>,
    ) -> Option<PartitionSkip> {
        let was_overtaken = self.observe_start_jump(before, commit, inputs);
        let was_losing = self.is_losing && (inputs.consumer.was_seen_twice || inputs.consumer.ever_moved);
        let expired_while_deleted = was_deleted && self.expired_before_consumer_started(before.commit, inputs);
        if !(was_losing || was_overtaken || expired_while_deleted) || commit < before.first_retained() {
            return None;
        }
        if let Some(start) = inputs.log.start.filter(|start| *start <= commit) {
            before.observe_start(start, true);
        }
        if !was_losing {
            // The consumer may have read any number of them since the previous poll.
            before.expired_records.min = 0;
        }
        let offsets = before.commit..before.first_retained();
        self.report(SkipCause::Expired, !before.expired_beside_consumer, offsets, before, inputs)
    }

    /// Some clients commit only what they have read. If they start at the end of a quiet log, no commit ever follows.
    fn observe_missing_commit(
        &mut self,
        before: UnreadRecords,
        inputs: &SkipInputs<'_>,
        skips: &mut Vec<PartitionSkip>,
    ) {
        let SkipInputs { consumer, poll, log, .. } = inputs;
        let missing_since = *self.commit_missing_since.get_or_insert(poll.now);
        let owned_since = consumer.new_owner_at.unwrap_or(missing_since).max(missing_since);
        if consumer.is_owned && poll.now - owned_since >= LONGEST_COMMIT_INTERVAL.min(poll.thresholds.stall_after) {
            self.observe_commit(before, log.end, None, inputs, skips);
            self.unread = None;
        }
    }

    /// Records that a group read before a rewind are not lost if it skips them later. Records whose skip is undone are.
    fn observe_rewind(&mut self, before: Offset, commit: Offset) {
        let undone_skip = self.last_skip.take_if(|(_, to)| commit < *to);
        let read_until = match undone_skip {
            Some((from, to)) if before <= to => from,
            _ if commit < before => before,
            _ => 0,
        };
        self.read_until = self.read_until.max(read_until);
    }

    /// Weighs a move of the log's start. Returns whether the start passed the consumer since the previous poll.
    fn observe_start_jump(&mut self, before: &UnreadRecords, commit: Offset, inputs: &SkipInputs<'_>) -> bool {
        let SkipInputs { consumer, poll, log_state, .. } = inputs;
        let Some(&(_, start)) = log_state.retention.jumps.last().filter(|(at, _)| Some(*at) > poll.previous_at) else {
            return false;
        };
        let rate = consumer.consume_rate.unwrap_or(0.0);
        let usual_advance = (rate * consumer.unchanged_for as f64 / 1_000.0).max(self.last_advance as f64);
        let readable_since_commit = MAX_SPEED_UP * usual_advance;
        let may_be_overtaken = match self.retention_evidence {
            _ if self.purges_own_records() => false,
            ..=0 => consumer.is_steadily_slow && !inputs.is_repartition_topic,
            1.. => consumer
                .status
                .is_some_and(|status| status.is_trouble() || (consumer.ever_moved && !self.was_caught_up)),
        };
        let is_too_fast =
            before.commit < start && start <= commit && (commit - before.commit) as f64 > readable_since_commit;
        let was_overtaken = may_be_overtaken && is_too_fast;
        let is_near_commit = (consumer.recent_commit.unwrap_or(0)..=commit).contains(&start);
        self.retention_evidence = match is_near_commit && !was_overtaken {
            true => (self.retention_evidence - 1).max(-MAX_RETENTION_EVIDENCE),
            false => MAX_RETENTION_EVIDENCE,
        };
        was_overtaken
    }

    /// The offsets that the commit passed with no member in the group, and whether that is certain. Only
    /// `__consumer_offsets` shows a member that came and went between two polls.
    fn find_reset(
        &mut self,
        before: Offset,
        commit: Offset,
        jump: Option<CommitJump>,
        SkipInputs { poll, .. }: &SkipInputs<'_>,
    ) -> Option<(Range<Offset>, bool)> {
        let reset = match jump.filter(|jump| !jump.was_deleted) {
            Some(jump) => (jump.from..jump.to, true),
            None if poll.membership.was_empty_at_both_polls && commit > before => (before..commit, false),
            None => return None,
        };
        self.moves_without_members = self.moves_without_members.saturating_add(1);
        (!self.assigns_itself()).then_some(reset)
    }

    /// For a consumer that had no valid commit: a time before it started, and one after that if a poll saw it start.
    fn find_consumer_start(&self, inputs: &SkipInputs<'_>) -> (Millis, Option<Millis>) {
        let SkipInputs { consumer, poll, .. } = inputs;
        // If the commit only expired, its owner may have found that out at any fetch.
        let started_by = self
            .commit_missing_since
            .filter(|_| consumer.is_owned)
            .and_then(|since| consumer.new_owner_at.max(Some(since)));
        let first_commit_within = LONGEST_COMMIT_INTERVAL.max(poll.commit_interval);
        (started_by.unwrap_or(poll.now - first_commit_within) - poll.max_poll_gap, started_by)
    }

    /// A start that moved later may come from the consumer's own purge.
    fn expired_before_consumer_started(&self, commit: Offset, inputs: &SkipInputs<'_>) -> bool {
        let (started_after, _) = self.find_consumer_start(inputs);
        let mut jumps = inputs.log_state.retention.jumps.iter();
        self.retention_evidence > 0 || jumps.any(|(at, start)| *at <= started_after && *start > commit)
    }

    /// With no valid commit, `auto.offset.reset` decides where a consumer starts. `offsets` runs from the old commit to
    /// the first new one. Returns those before the consumer's start, unless it is seen to have started at the earliest.
    fn skipped_by_auto_reset(&self, offsets: Range<Offset>, inputs: &SkipInputs<'_>) -> Option<Range<Offset>> {
        let (started_after, started_by) = self.find_consumer_start(inputs);
        let timeline = &inputs.log_state.timeline;
        let lowest_end = timeline.end_before(started_after).or(timeline.end_after(started_after));
        let highest_end = started_by.and_then(|at| timeline.end_after(at));
        (Some(offsets.end) >= lowest_end).then(|| offsets.start..offsets.end.min(highest_end.unwrap_or(Offset::MAX)))
    }

    /// `None` if the offsets hold no record that is neither read nor reported.
    fn report(
        &mut self,
        cause: SkipCause,
        certain: bool,
        offsets: Range<Offset>,
        unread: &UnreadRecords,
        inputs: &SkipInputs<'_>,
    ) -> Option<PartitionSkip> {
        let from = offsets.start.max(self.read_until).max(self.last_skip.map_or(0, |(_, to)| to));
        let to = offsets.end.min(inputs.log.end);
        if from >= to {
            return None;
        }
        let records = match (from..to) == (unread.commit..unread.first_retained()) {
            true => unread.expired_records,
            false => unread.count_retained(from..to),
        };
        let earlier_part = self.last_skip.filter(|(_, earlier_to)| *earlier_to == from);
        self.last_skip = Some((earlier_part.map_or(from, |(earlier_from, _)| earlier_from), to));
        let range = SkippedRange { partition: inputs.position.partition, from, to };
        (records.max > 0).then_some(PartitionSkip { cause, certain, range, records })
    }
}
