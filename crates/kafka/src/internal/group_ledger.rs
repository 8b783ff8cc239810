//! What `__consumer_offsets` adds up to: commit times, and the members of Streams and share groups.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use tidemark_core::{OFFSETS_TOPIC, Offset};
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
    /// In order of topic and partition. Maps would take three times the memory.
    commits: Vec<(Name, Vec<LoggedCommit>)>,
    /// Newest first.
    pub recent: VecDeque<LoggedCommit>,
    /// The number of the last spell in which it committed, and its commits in the one before and in that one.
    spells: (i64, [u32; 2]),
    members: BTreeMap<String, Owner>,
    holdings: BTreeMap<String, Holding>,
    topology: Vec<(String, Vec<String>)>,
}

#[derive(Clone)]
pub struct LoggedCommit {
    pub offset: i64,
    pub at: Millis,
    partition: i32,
    /// Its topic and metadata, which it mostly shares with the commit before.
    texts: Arc<(Name, Option<Name>)>,
}

impl LoggedCommit {
    pub fn shown(&self) -> Commit {
        let (topic, metadata) = (*self.texts).clone();
        Commit { at: self.at, topic, partition: self.partition, offset: self.offset, metadata }
    }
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
            Record::Commit { topic, partition, value: None } => self.forget_commit(topic, partition),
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
        let index =
            self.find_topic(topic).unwrap_or_else(|index| insert(&mut self.commits, index, (topic.into(), Vec::new())));
        let (topic, commits) = &mut self.commits[index];
        let (texts, at) = ((topic.clone(), (!value.metadata.is_empty()).then(|| value.metadata.into())), value.at);
        let known = self.recent.front().filter(|before| *before.texts == texts).map(|before| before.texts.clone());
        let last =
            LoggedCommit { offset: value.offset, at, partition, texts: known.unwrap_or_else(|| Arc::new(texts)) };
        match find_partition(commits, partition) {
            Ok(index) => commits[index] = last.clone(),
            Err(index) => _ = insert(commits, index, last.clone()),
        }
        let [before, now] = self.commits_around(at / SPELL);
        self.spells = (at / SPELL, [before, now.saturating_add(1)]);
        self.recent.truncate(RECENT_COMMITS - 1);
        self.recent.reserve_exact(1);
        self.recent.push_front(last);
    }

    fn forget_commit(&mut self, topic: &str, partition: i32) {
        let Ok(index) = self.find_topic(topic) else { return };
        let commits = &mut self.commits[index].1;
        find_partition(commits, partition).map(|index| commits.remove(index)).ok();
        if commits.is_empty() {
            self.commits.remove(index);
        }
    }

    fn find_topic(&self, topic: &str) -> Result<usize, usize> {
        self.commits.binary_search_by(|(known, _)| (**known).cmp(topic))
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

    pub fn last_commit(&self, topic: &str, partition: i32) -> Option<&LoggedCommit> {
        let commits = &self.commits[self.find_topic(topic).ok()?].1;
        commits.get(find_partition(commits, partition).ok()?)
    }

    /// In order of topic and partition.
    pub fn commits(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (&Name, i32, Offset)> {
        let wanted = self.commits.iter().filter(move |(topic, _)| is_wanted(topic));
        wanted.flat_map(|(topic, commits)| commits.iter().map(move |last| (topic, last.partition, last.offset)))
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

fn find_partition(commits: &[LoggedCommit], partition: i32) -> Result<usize, usize> {
    commits.binary_search_by_key(&partition, |last| last.partition)
}

/// Returns `index`. Doubling the list would leave a quarter of a large ledger unused.
fn insert<T>(list: &mut Vec<T>, index: usize, item: T) -> usize {
    if list.len() == list.capacity() {
        list.reserve_exact(1 + list.len() / 8);
    }
    list.insert(index, item);
    index
}

fn set<T>(map: &mut BTreeMap<String, T>, key: &str, value: Option<T>) {
    match value {
        Some(value) => map.insert(key.to_owned(), value),
        None => map.remove(key),
    };
}
