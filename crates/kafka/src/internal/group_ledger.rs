//! What `__consumer_offsets` adds up to: commit times, and the members of Streams and share groups.

use std::collections::{BTreeMap, HashMap, VecDeque};

use tidemark_core::OFFSETS_TOPIC;
use tidemark_types::{Commit, GroupState, GroupType, MINUTE, Millis, Name, Owner};

use super::Ledger;
use super::group_records::{CommitValue, Holding, Record, Source, decode};
use crate::ffi::{Description, MemberView};

const RECENT_COMMITS: usize = 20;
/// Commit rates are averaged over one to two of these.
const SPELL: Millis = MINUTE;

#[derive(Default)]
pub struct GroupLedger {
    groups: HashMap<String, LedgerGroup>,
}

#[derive(Default)]
pub struct LedgerGroup {
    generation: Option<(GroupType, i32)>,
    commits: BTreeMap<Name, BTreeMap<i32, LastCommit>>,
    /// Newest first.
    pub recent: VecDeque<Commit>,
    /// The number of the last spell in which it committed, and its commits in the one before and in that one.
    spells: (i64, [u32; 2]),
    members: BTreeMap<String, Owner>,
    holdings: BTreeMap<String, Holding>,
    topology: Vec<(String, Vec<String>)>,
}

pub struct LastCommit {
    pub offset: i64,
    pub at: Millis,
    pub metadata: Option<Name>,
}

impl GroupLedger {
    pub fn group(&self, name: &str) -> Option<&LedgerGroup> {
        self.groups.get(name)
    }
}

impl Ledger for GroupLedger {
    const TOPIC: &'static str = OFFSETS_TOPIC;

    fn apply(&mut self, key: &[u8], value: Option<&[u8]>) -> bool {
        let Some((name, record)) = decode(key, value) else { return false };
        let group = match self.groups.get_mut(name) {
            Some(group) => group,
            None => self.groups.entry(name.to_owned()).or_default(),
        };
        group.apply(record);
        if group.is_empty() {
            self.groups.remove(name);
        }
        true
    }
}

impl LedgerGroup {
    fn apply(&mut self, record: Record<'_>) {
        match record {
            Record::Commit { topic, partition, value: Some(value) } => self.commit(topic, partition, &value),
            Record::Commit { topic, partition, value: None } => {
                self.commits.get_mut(topic).and_then(|partitions| partitions.remove(&partition));
                self.commits.retain(|_, partitions| !partitions.is_empty());
            }
            Record::Generation(kind, Some(generation)) => self.generation = Some((kind, generation)),
            // A group that changes protocol gets a tombstone for the old one, and keeps all else.
            Record::Generation(kind, None) => self.generation = self.generation.filter(|(now, _)| *now != kind),
            Record::Member { id, client_and_host } => {
                let owner = |(client, host): (&str, &str)| Owner {
                    member_id: id.into(),
                    client_id: client.into(),
                    host: host.into(),
                };
                set(&mut self.members, id, client_and_host.map(owner));
            }
            Record::Holding { member, value } => set(&mut self.holdings, member, value),
            Record::Topology(topology) => self.topology = topology.unwrap_or_default(),
            Record::Ignored => {}
        }
    }

    fn commit(&mut self, topic: &str, partition: i32, value: &CommitValue<'_>) {
        let topic: Name = self.commits.get_key_value(topic).map_or_else(|| topic.into(), |(known, _)| known.clone());
        let metadata: Option<Name> = (!value.metadata.is_empty()).then(|| value.metadata.into());
        let CommitValue { offset, at, .. } = *value;
        self.commits
            .entry(topic.clone())
            .or_default()
            .insert(partition, LastCommit { offset, at, metadata: metadata.clone() });
        let [before, now] = self.commits_around(at / SPELL);
        self.spells = (at / SPELL, [before, now.saturating_add(1)]);
        self.recent.truncate(RECENT_COMMITS - 1);
        self.recent.push_front(Commit { at, topic, partition, offset, metadata });
    }

    fn commits_around(&self, spell: i64) -> [u32; 2] {
        let (last, counts) = self.spells;
        match spell - last {
            ..=0 => counts,
            1 => [counts[1], 0],
            _ => [0, 0],
        }
    }

    /// Partition commits a second.
    pub fn commit_rate(&self, now: Millis) -> f64 {
        self.commits_around(now / SPELL).into_iter().map(f64::from).sum::<f64>() * 1_000.0
            / (SPELL + now % SPELL) as f64
    }

    fn is_empty(&self) -> bool {
        let has_roster = !self.members.is_empty() || !self.holdings.is_empty() || !self.topology.is_empty();
        self.generation.is_none() && self.commits.is_empty() && !has_roster
    }

    pub fn generation(&self) -> Option<i32> {
        self.generation.map(|(_, generation)| generation)
    }

    pub fn last_commit(&self, topic: &str, partition: i32) -> Option<&LastCommit> {
        self.commits.get(topic)?.get(&partition)
    }

    /// Describes a Streams or share group, which the admin API calls dead.
    pub fn describe(&self, topic_named_by: impl Fn(u128) -> Option<Name>) -> Option<Description> {
        let (kind, epoch) =
            self.generation.filter(|(kind, _)| matches!(kind, GroupType::Streams | GroupType::Share))?;
        let topics_of = |source: &Source| -> Vec<String> {
            match source {
                Source::TopicId(id) => topic_named_by(*id).iter().map(Name::to_string).collect(),
                Source::Subtopology(id) => self
                    .topology
                    .iter()
                    .filter(|(known, _)| known == id)
                    .flat_map(|(_, topics)| topics.clone())
                    .collect(),
            }
        };
        let member = |(id, identity): (&String, &Owner)| {
            let held = self.holdings.get(id).into_iter().flat_map(|holding| &holding.partitions);
            let assignment =
                held.flat_map(|(source, partitions)| topics_of(source).into_iter().map(|t| (t, partitions.clone())));
            MemberView { identity: identity.clone(), assignment: assignment.collect() }
        };
        let state = match kind {
            _ if self.members.is_empty() => GroupState::Empty,
            GroupType::Streams if self.holdings.values().any(|holding| holding.epoch != epoch) => {
                GroupState::Reconciling
            }
            _ => GroupState::Stable,
        };
        let members = self.members.iter().map(member).collect();
        Some(Description { kind, state, protocol_type: kind.label().into(), assignor: None, members })
    }
}

fn set<T>(map: &mut BTreeMap<String, T>, key: &str, value: Option<T>) {
    match value {
        Some(value) => map.insert(key.to_owned(), value),
        None => map.remove(key),
    };
}
