//! Judges one group, and holds what the judge knows of the group from earlier polls.

use std::collections::BTreeMap;

use tidemark_types::{Group, GroupSummary, Millis, Name, Partition};

use super::context::{GroupReasonContext, PollContext};
use super::drain::Drain;
use super::packed_partitions::{PackedPartitionStates, PartitionStates, find_or_insert};
use super::partition::{PartitionInputs, judge_partition};
use super::reason::group_reason;
use super::rebalances::Rebalances;
use super::recovery::Recovery;
use super::status::{LagThresholds, StatusSince};
use super::summary::build_group;
use super::topic::{TopicState, rate_window};
use super::usual_wait::UsualWait;
use crate::{ErrorText, GroupDescription, GroupObservation, Limits, Observation};

/// What judging a group needs, besides the group's own observation and state.
#[derive(Clone, Copy)]
pub struct GroupInputs<'a> {
    pub observation: &'a Observation,
    pub topics: &'a BTreeMap<Name, TopicState>,
    pub limits: Limits,
    pub is_first_poll: bool,
}

/// The judge's state for one group. (`GroupState` is Kafka's state of the group.)
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupJudgeState {
    pub partitions: PackedPartitionStates,
    /// For each partition of the last observation, whether its commit moved at that poll.
    pub just_moved: Vec<bool>,
    /// The last poll that could read the group.
    pub read_at: Option<Millis>,
    pub first_seen_at: Option<Millis>,
    /// The last poll at which the group had a member or a commit moved.
    pub alive_at: Option<Millis>,
    /// The last poll at which a commit moved forward.
    pub advanced_at: Option<Millis>,
    /// The group already had lag at the cluster's first poll.
    pub found_dead: bool,
    pub drain: Drain,
    pub usual_wait: UsualWait,
    pub rebalances: Rebalances,
    pub recovery: Recovery,
    pub status_since: StatusSince,
}

impl GroupJudgeState {
    pub(super) fn judge(&mut self, name: &Name, observed: &GroupObservation, inputs: GroupInputs<'_>) -> Group {
        let recovering = self.observe_recovery(observed, inputs);
        let context = self.poll_context(&observed.description, inputs, recovering);
        let mut states = self.partitions.unpack();
        self.observe(&mut states, observed, inputs, &context);
        let partitions = judge_partitions(&mut states, observed, inputs, &context);
        self.partitions = states.into();

        let mut group = build_group(name, &observed.description, partitions, inputs.observation);
        group.summary.since = Some(self.status_since.observe(group.summary.status, context.now));
        self.set_activity_flags(&mut group.summary, observed, inputs, &context);
        let normal_wait =
            inputs.limits.runs_every.map_or(2 * self.usual_wait.estimate(), |_| context.thresholds.max_wait);
        let normal_wait = normal_wait.max(inputs.observation.cluster.refresh_ms);
        group.summary.draining = self.drain.observe(&group.summary.totals, normal_wait, &context);
        let recent_rebalances = self.rebalances.recent_count();
        group.summary.reason =
            group_reason(&group, &GroupReasonContext { poll: context, recent_rebalances, topics: inputs.topics });
        self.read_at = Some(context.now);
        group
    }

    /// Sets `dormant`, `active` and `found_dead`.
    fn set_activity_flags(
        &mut self,
        summary: &mut GroupSummary,
        observed: &GroupObservation,
        inputs: GroupInputs<'_>,
        context: &PollContext,
    ) {
        let is_scheduled = inputs.limits.runs_every.is_some();
        let inactive_for = context.now - self.last_activity(observed).unwrap_or(context.now);
        summary.dormant = inactive_for >= inputs.limits.dormant_after && !is_scheduled;
        let committed_recently = self.advanced_at.is_some_and(|at| context.now - at <= context.thresholds.max_wait);
        summary.active = summary.member_count > Some(0) || (committed_recently && self.advanced_at >= self.alive_at);
        self.found_dead |= inputs.is_first_poll && summary.totals.committed != summary.totals.end;
        summary.found_dead = self.found_dead && self.alive_at.is_none() && !is_scheduled;
    }

    fn poll_context(&self, description: &GroupDescription, inputs: GroupInputs<'_>, recovering: bool) -> PollContext {
        let GroupInputs { observation, limits, .. } = inputs;
        let usual_wait = self.usual_wait.estimate();
        PollContext {
            now: observation.at,
            max_poll_gap: observation.max_poll_gap(),
            rate_window: rate_window(observation).max(2 * usual_wait),
            thresholds: LagThresholds { stall_after: limits.stall_after, max_wait: limits.max_wait(usual_wait) },
            allowed_lag: limits.allowed_lag,
            rebalancing: description.state.is_rebalancing() || description.members.is_none(),
            recovering,
        }
    }

    /// Returns whether the group is in its grace period after an outage.
    fn observe_recovery(&mut self, observed: &GroupObservation, inputs: GroupInputs<'_>) -> bool {
        let GroupInputs { observation, limits, .. } = inputs;
        let unknown_by_topic = observed.topics.iter().map(|(topic, positions)| {
            let partitions = observation.topics.get(topic).map_or(&[][..], |topic| &topic.partitions);
            positions
                .iter()
                .filter_map(|position| partitions.get(position.partition as usize))
                .filter(|partition| partition.log.is_err())
                .count() as u32
        });
        let after_gap = self.read_at.is_some_and(|at| observation.at - at > observation.max_poll_gap());
        self.recovery.observe(observation.at, after_gap, unknown_by_topic.sum(), limits.stall_after)
    }

    /// Records the commits, owners and members of this poll.
    fn observe(
        &mut self,
        states: &mut PartitionStates,
        observed: &GroupObservation,
        inputs: GroupInputs<'_>,
        context: &PollContext,
    ) {
        let members = observed.description.members();
        let mut ended_wait = None;
        self.just_moved.clear();
        states.retain(|topic, _| context.rebalancing || observed.topics.contains_key(topic));
        for (topic, positions) in observed.topics.iter() {
            let recreated = inputs.topics.get(topic).is_some_and(|topic| topic.recreated_at > self.read_at);
            let topic_states = states.entry(topic.clone()).or_default();
            if !context.rebalancing {
                topic_states.retain(|(number, _)| {
                    positions.binary_search_by_key(number, |position| position.partition).is_ok()
                });
            }
            for position in positions {
                let state = find_or_insert(topic_states, position.partition);
                if recreated {
                    state.reset_offsets();
                }
                ended_wait = ended_wait.max(state.observe_commit(position, context));
                self.just_moved.push(state.has_just_moved());
                let owner = position.owner.and_then(|index| members.get(index as usize));
                state.observe_owner(owner.map(|member| &member.identity), context);
            }
        }
        if let Some(wait) = ended_wait {
            self.record_ended_wait(wait, context);
        }
        self.first_seen_at.get_or_insert(context.now);
        if self.just_moved.contains(&true) || !members.is_empty() {
            self.alive_at = Some(context.now);
        }
        self.rebalances.observe(&observed.description, context.now);
    }

    fn record_ended_wait(&mut self, wait: Millis, context: &PollContext) {
        let has_no_gap = self.read_at.is_some_and(|read_at| context.now - read_at <= context.max_poll_gap);
        if let Some(began_at) = self.advanced_at.or(self.first_seen_at).filter(|_| has_no_gap) {
            // The limit makes one pause count once, although the partitions resume one after another.
            let elapsed = context.now - began_at;
            self.usual_wait.record(wait.min(elapsed), elapsed);
        }
        self.advanced_at = Some(context.now);
    }

    fn last_activity(&self, observed: &GroupObservation) -> Option<Millis> {
        let last_commit =
            || observed.partitions().map(|(_, position)| position.untouched_since).reduce(max_if_both_known)?;
        self.alive_at.or_else(last_commit).or(self.first_seen_at).max(observed.description.commit_hour)
    }
}

fn judge_partitions(
    states: &mut PartitionStates,
    observed: &GroupObservation,
    inputs: GroupInputs<'_>,
    context: &PollContext,
) -> Vec<Partition> {
    let mut partitions = Vec::with_capacity(observed.topics.values().map(Vec::len).sum());
    for (topic, positions) in observed.topics.iter() {
        let topic_states = states.entry(topic.clone()).or_default();
        let topic_is_unread =
            !observed.description.members().is_empty() && topic_states.iter().all(|(_, state)| !state.ever_owned);
        let logs = inputs.observation.topics.get(topic).zip(inputs.topics.get(topic));
        for position in positions {
            let index = usize::try_from(position.partition).unwrap_or(usize::MAX);
            let found =
                logs.and_then(|(current, state)| current.partitions.get(index).zip(state.partitions.get(index)));
            let log = match found {
                Some((partition, log_state)) => partition.log.clone().map(|log| (log, log_state)),
                None => Err(ErrorText::from("the cluster does not list this partition")),
            };
            let state = find_or_insert(topic_states, position.partition);
            partitions.push(judge_partition(
                &PartitionInputs { topic, position, log, topic_is_unread },
                state,
                context,
            ));
        }
    }
    partitions
}

fn max_if_both_known(left: Option<Millis>, right: Option<Millis>) -> Option<Millis> {
    Some(left?.max(right?))
}
