//! The verdict on one group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tidemark_types::{Group, GroupSummary, Member, Millis, Name, Partition, Status, TopicTotals};

use super::cursor::Setting;
use super::cursors::{Cursors, PackedCursors, memory_of};
use super::drain::Drain;
use super::habit::Habit;
use super::partition::{Reading, judge_partition};
use super::reason::{Circumstances, group_reason};
use super::rebalances::Rebalances;
use super::recovery::Recovery;
use super::status::{Long, Tenure};
use super::topic::{TopicMemory, rate_window};
use super::totals::totals;
use crate::{Fault, GroupReading, Limits, Observation, Roster, offsets_partition};

/// What a group is judged against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub observation: &'a Observation,
    pub topics: &'a BTreeMap<Name, TopicMemory>,
    pub limits: Limits,
    pub is_first_poll: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupMemory {
    cursors: PackedCursors,
    /// For each cursor of the last reading, whether its commit had just moved.
    pub moved: Vec<bool>,
    read_at: Option<Millis>,
    first_seen: Option<Millis>,
    /// The last poll at which it had a member or a commit moved.
    alive_at: Option<Millis>,
    advanced_at: Option<Millis>,
    found_dead: bool,
    drain: Drain,
    habit: Habit,
    rebalances: Rebalances,
    recovery: Recovery,
    tenure: Tenure,
}

impl GroupMemory {
    pub fn judge(&mut self, name: &Name, reading: &GroupReading, around: Surroundings<'_>) -> Group {
        let setting =
            Setting { recovering: self.is_recovering(reading, around), ..self.setting(&reading.roster, around) };
        let mut cursors = self.cursors.unpacked();
        self.observe(&mut cursors, reading, around, &setting);
        let partitions = judge_partitions(&mut cursors, reading, around, &setting);
        self.cursors = cursors.into();
        let mut group = describe(name, &reading.roster, partitions, around.observation);
        group.summary.since = Some(self.tenure.since(group.summary.status, setting.now));
        self.flag_life(&mut group.summary, reading, around, &setting);
        let ordinary = around.limits.runs_every.map_or(2 * self.habit.usual_wait(), |_| setting.long.patience);
        group.summary.draining =
            self.drain.observe(&group.summary.totals, ordinary.max(around.observation.cluster.refresh_ms), &setting);
        let circumstances = Circumstances { setting, rebalances: self.rebalances.recent(), topics: around.topics };
        group.summary.reason = group_reason(&group, &circumstances);
        self.read_at = Some(setting.now);
        group
    }

    fn flag_life(
        &mut self,
        summary: &mut GroupSummary,
        reading: &GroupReading,
        around: Surroundings<'_>,
        setting: &Setting,
    ) {
        let is_scheduled = around.limits.runs_every.is_some();
        let quiet_for = setting.now - self.last_sign_of_life(reading).unwrap_or(setting.now);
        summary.dormant = quiet_for >= around.limits.dormant_after && !is_scheduled;
        let commits_lately = self.advanced_at.is_some_and(|at| setting.now - at <= setting.long.patience);
        summary.active = summary.member_count > Some(0) || (commits_lately && self.advanced_at >= self.alive_at);
        self.found_dead |= around.is_first_poll && summary.totals.committed != summary.totals.end;
        summary.found_dead = self.found_dead && self.alive_at.is_none() && !is_scheduled;
    }

    fn setting(&self, roster: &Roster, around: Surroundings<'_>) -> Setting {
        let usual_wait = self.habit.usual_wait();
        Setting {
            now: around.observation.at,
            watch_limit: around.observation.watch_limit(),
            rate_window: rate_window(around.observation).max(2 * usual_wait),
            long: Long { stall: around.limits.stall_after, patience: around.limits.patience(usual_wait) },
            allowed_lag: around.limits.allowed_lag,
            rebalancing: roster.state.is_rebalancing() || roster.members.is_none(),
            recovering: false,
        }
    }

    fn is_recovering(
        &mut self,
        reading: &GroupReading,
        Surroundings { observation, limits, .. }: Surroundings<'_>,
    ) -> bool {
        let unknown = reading.topics.iter().map(|(topic, cursors)| {
            let partitions = observation.topics.get(topic).map_or(&[][..], |topic| &topic.partitions);
            cursors
                .iter()
                .filter(|cursor| partitions.get(cursor.partition as usize).is_some_and(|at| at.log.is_err()))
                .count() as u32
        });
        let after_gap = self.read_at.is_some_and(|at| observation.at - at > observation.watch_limit());
        self.recovery.observe(observation.at, after_gap, unknown.sum(), limits.stall_after)
    }

    fn observe(&mut self, memories: &mut Cursors, reading: &GroupReading, around: Surroundings<'_>, setting: &Setting) {
        let members = reading.roster.members();
        let mut ended_wait = None;
        self.moved.clear();
        memories.retain(|topic, _| setting.rebalancing || reading.topics.contains_key(topic));
        for (topic, cursors) in reading.topics.iter() {
            let recreated = around.topics.get(topic).is_some_and(|topic| topic.recreated_at > self.read_at);
            let remembered = memories.entry(topic.clone()).or_default();
            if !setting.rebalancing {
                remembered.retain(|(number, _)| cursors.binary_search_by_key(number, |c| c.partition).is_ok());
            }
            for cursor in cursors {
                let memory = memory_of(remembered, cursor);
                if recreated {
                    memory.forget_offsets();
                }
                ended_wait = ended_wait.max(memory.observe_commit(cursor, setting));
                self.moved.push(memory.has_just_moved());
                let owner = cursor.owner.and_then(|index| members.get(index as usize));
                memory.observe_owner(owner.map(|member| &member.identity), setting);
            }
        }
        if let Some(wait) = ended_wait {
            self.learn_habit(wait, setting);
        }
        self.first_seen.get_or_insert(setting.now);
        if self.moved.contains(&true) || !members.is_empty() {
            self.alive_at = Some(setting.now);
        }
        self.rebalances.observe(&reading.roster, setting.now);
    }

    fn learn_habit(&mut self, wait: Millis, setting: &Setting) {
        let watched = self.read_at.is_some_and(|read_at| setting.now - read_at <= setting.watch_limit);
        if let Some(began) = self.advanced_at.or(self.first_seen).filter(|_| watched) {
            // One pause counts once, although the partitions resume one after another.
            let elapsed = setting.now - began;
            self.habit.record(wait.min(elapsed), elapsed);
        }
        self.advanced_at = Some(setting.now);
    }

    fn last_sign_of_life(&self, reading: &GroupReading) -> Option<Millis> {
        let last_commit = || reading.cursors().map(|(_, cursor)| cursor.untouched_since).reduce(later_if_both)?;
        self.alive_at.or_else(last_commit).or(self.first_seen).max(reading.roster.commit_hour)
    }
}

fn judge_partitions(
    memories: &mut Cursors,
    reading: &GroupReading,
    around: Surroundings<'_>,
    setting: &Setting,
) -> Vec<Partition> {
    let mut partitions = Vec::with_capacity(reading.topics.values().map(Vec::len).sum());
    for (topic, cursors) in reading.topics.iter() {
        let remembered = memories.entry(topic.clone()).or_default();
        let topic_is_unread =
            !reading.roster.members().is_empty() && remembered.iter().all(|(_, memory)| !memory.ever_owned);
        let logs = around.observation.topics.get(topic).zip(around.topics.get(topic));
        for cursor in cursors {
            let index = usize::try_from(cursor.partition).unwrap_or(usize::MAX);
            let log = match logs.and_then(|(now, past)| now.partitions.get(index).zip(past.partitions.get(index))) {
                Some((partition, history)) => partition.log.clone().map(|log| (log, history)),
                None => Err(Fault::from("the cluster does not list this partition")),
            };
            let reading = Reading { topic, cursor, log, topic_is_unread };
            partitions.push(judge_partition(&reading, memory_of(remembered, cursor), setting));
        }
    }
    partitions
}

fn later_if_both(one: Option<Millis>, other: Option<Millis>) -> Option<Millis> {
    Some(one?.max(other?))
}

/// A group with its totals and worst status; what needs memory is left for the caller to fill in.
pub fn describe(name: &Name, roster: &Roster, partitions: Vec<Partition>, observation: &Observation) -> Group {
    let worst = |partitions: &[Partition]| partitions.iter().map(|partition| partition.status).min();
    let topic_totals: Vec<_> = partitions
        .chunk_by(|one, other| one.topic == other.topic)
        .map(|of_topic| TopicTotals {
            topic: of_topic[0].topic.clone(),
            status: worst(of_topic).unwrap_or(Status::Ok),
            owned: of_topic.iter().any(|partition| partition.owner.is_some()),
            totals: totals(of_topic),
        })
        .collect();
    let summary = GroupSummary {
        name: name.clone(),
        kind: roster.kind,
        state: roster.state,
        status: worst(&partitions).unwrap_or(Status::Ok).min(Status::Ok),
        since: None,
        reason: String::new(),
        stale: false,
        as_of: None,
        error: partitions.iter().find_map(|partition| partition.error.clone()),
        dormant: false,
        active: false,
        found_dead: false,
        draining: false,
        totals: totals(partitions.iter().filter(|partition| partition.status != Status::Abandoned)),
        member_count: roster.members.as_ref().map(|members| members.len() as u32),
        team: None,
        topics: topic_totals.iter().map(|totals| totals.topic.clone()).collect(),
        coordinator: roster.coordinator,
        offsets_partition: observation
            .cluster
            .offsets_partitions
            .filter(|_| !roster.kind.is_kept_in_zookeeper())
            .and_then(|count| offsets_partition(name, count)),
    };
    let members = roster.members().iter();
    Group {
        summary,
        protocol_type: roster.protocol_type.clone(),
        generation: roster.generation,
        assignor: roster.assignor.clone(),
        members: members
            .map(|member| Member { identity: member.identity.clone(), partitions: member.partitions })
            .collect(),
        topic_totals,
        partitions,
        recent_commits: Vec::new(),
    }
}
