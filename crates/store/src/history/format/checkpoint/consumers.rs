//! The frozen records of the consumers section: what the judge knows of each group's members, habits and skips.
//!
//! A record adds to the group of the same name in the groups section.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_core::judge_state::{
    GroupJudgeState, GroupPartitionState, Habits, OwnerHistory, SkipTracker, StuckOwners,
};
use tidemark_types::{Name, Owner, RecordCount};

use super::sections::Record;
use super::unread::UnreadRecord;

#[derive(Serialize, Deserialize)]
pub struct ConsumersRecord {
    name: Arc<str>,
    missing_topic: Option<Arc<str>>,
    commit_interval: i64,
    members_since: Option<(bool, i64)>,
    ever_had_members: bool,
    assigns_itself: bool,
    members: Option<Vec<MemberRecord>>,
    departures: Vec<(i64, MemberRecord)>,
    /// In the order of the groups section.
    partitions: Vec<PartitionRecord>,
}

impl Record for ConsumersRecord {
    const SECTION_ID: u16 = 5;
    const VERSION: u16 = 1;
    const SECTION_NAME: &'static str = "consumers";
}

#[derive(Serialize, Deserialize)]
struct MemberRecord {
    member_id: Arc<str>,
    client_id: Arc<str>,
    host: Arc<str>,
    instance_id: Option<Arc<str>>,
}

#[derive(Serialize, Deserialize)]
struct PartitionRecord {
    owner_instance_id: Option<Arc<str>>,
    owner_changed_at: Option<i64>,
    /// The exits, the first owner, and whether a member was assigned the partition.
    while_stuck: Option<(u32, Option<MemberRecord>, bool)>,
    unread: Option<UnreadRecord>,
    commit_missing_since: Option<i64>,
    is_losing: bool,
    just_lost: Option<(i64, i64)>,
    retention_evidence: i8,
    was_caught_up: bool,
    last_advance: i64,
    moves_without_members: u8,
    last_jump_at: Option<i64>,
    last_skip: Option<(i64, i64)>,
    read_until: i64,
}

impl ConsumersRecord {
    pub fn new(name: &Name, state: &GroupJudgeState) -> Self {
        let Habits { commit_interval, members_since, ever_had_members, assigns_itself } = state.habits;
        let members = state.rebalances.previous.as_ref().and_then(|sample| sample.members.as_ref());
        Self {
            name: name.clone(),
            missing_topic: state.missing_topic.clone(),
            commit_interval,
            members_since,
            ever_had_members,
            assigns_itself,
            members: members.map(|members| members.iter().map(MemberRecord::from).collect()),
            departures: state.rebalances.departures.iter().map(|(at, member)| (*at, member.into())).collect(),
            partitions: state.partitions.unpack().values().flatten().map(|(_, state)| state.into()).collect(),
        }
    }

    pub fn add_to(self, groups: &mut BTreeMap<Name, GroupJudgeState>) {
        let Self { commit_interval, members_since, ever_had_members, assigns_itself, .. } = self;
        let Some(state) = groups.get_mut(&self.name) else { return };
        state.missing_topic = self.missing_topic;
        state.habits = Habits { commit_interval, members_since, ever_had_members, assigns_itself };
        if let Some(sample) = &mut state.rebalances.previous {
            sample.members = self.members.map(|members| members.into_iter().map(Arc::from).collect());
        }
        state.rebalances.departures = self.departures.into_iter().map(|(at, member)| (at, member.into())).collect();
        let mut partitions = state.partitions.unpack();
        for ((_, partition), record) in partitions.values_mut().flatten().zip(self.partitions) {
            record.add_to(partition);
        }
        state.partitions = partitions.into();
    }
}

impl From<&Arc<Owner>> for MemberRecord {
    fn from(owner: &Arc<Owner>) -> Self {
        let Owner { member_id, client_id, host, instance_id } = Owner::clone(owner);
        Self { member_id, client_id, host, instance_id }
    }
}

impl From<MemberRecord> for Arc<Owner> {
    fn from(MemberRecord { member_id, client_id, host, instance_id }: MemberRecord) -> Self {
        Arc::new(Owner { member_id, client_id, host, instance_id })
    }
}

impl From<&GroupPartitionState> for PartitionRecord {
    fn from(GroupPartitionState { owner, owner_history, skips, .. }: &GroupPartitionState) -> Self {
        let stuck = |stuck: &StuckOwners| (stuck.exits, stuck.first_owner.as_ref().map(Into::into), stuck.was_assigned);
        Self {
            owner_instance_id: owner.as_ref().and_then(|owner| owner.instance_id.clone()),
            owner_changed_at: owner_history.changed_at,
            while_stuck: owner_history.while_stuck.as_ref().map(stuck),
            unread: skips.unread.map(UnreadRecord::from),
            commit_missing_since: skips.commit_missing_since,
            is_losing: skips.is_losing,
            just_lost: skips.just_lost.map(|count| (count.min, count.max)),
            retention_evidence: skips.retention_evidence,
            was_caught_up: skips.was_caught_up,
            last_advance: skips.last_advance,
            moves_without_members: skips.moves_without_members,
            last_jump_at: skips.last_jump_at,
            last_skip: skips.last_skip,
            read_until: skips.read_until,
        }
    }
}

impl PartitionRecord {
    fn add_to(self, state: &mut GroupPartitionState) {
        if let Some(owner) = state.owner.as_mut().filter(|_| self.owner_instance_id.is_some()) {
            Arc::make_mut(owner).instance_id = self.owner_instance_id;
        }
        let while_stuck = self.while_stuck.map(|(exits, first_owner, was_assigned)| StuckOwners {
            exits,
            first_owner: first_owner.map(Arc::from),
            was_assigned,
        });
        state.owner_history = OwnerHistory { changed_at: self.owner_changed_at, while_stuck };
        state.skips = SkipTracker {
            unread: self.unread.map(Into::into),
            commit_missing_since: self.commit_missing_since,
            is_losing: self.is_losing,
            just_lost: self.just_lost.map(|(min, max)| RecordCount { min, max }),
            retention_evidence: self.retention_evidence,
            was_caught_up: self.was_caught_up,
            last_advance: self.last_advance,
            moves_without_members: self.moves_without_members,
            last_jump_at: self.last_jump_at,
            last_skip: self.last_skip,
            read_until: self.read_until,
        };
    }
}
