//! Puts the groups that keep their offsets in ZooKeeper beside Kafka's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tidemark_core::{Cursor, Fault, GroupReading, Roster, RosterMember, qualified_name};
use tidemark_types::{GroupState, GroupType, HOUR, Millis, Name, Owner};

use super::logs::Topics;
use crate::internal::NodeTimes;
use crate::zookeeper::{Content, KeptGroup};

type Groups = BTreeMap<Name, GroupReading>;

pub struct Surroundings<'a> {
    pub topics: &'a Topics,
    pub before: &'a Groups,
    pub watching_since: Millis,
}

/// Returns when each of their offsets was written.
pub fn add(groups: &mut Groups, kept: Vec<KeptGroup>, around: &Surroundings<'_>) -> NodeTimes {
    let mut times = NodeTimes::new();
    for KeptGroup { name, kind, content } in kept {
        let only_registers = content.as_ref().is_ok_and(|content| content.places.is_empty());
        if only_registers && groups.contains_key(name.as_str()) {
            continue;
        }
        let name = free_name(&name, kind, groups, around.before);
        let reading = match content {
            Ok(mut content) => {
                // Unlike Kafka's own, these offsets outlast their topic.
                content.places.retain(|(topic, number), _| {
                    around.topics.get(topic).is_some_and(|topic| (*number as usize) < topic.partitions.len())
                });
                let written = content.places.iter().filter_map(|(key, place)| Some((key.clone(), place.times?)));
                times.insert(name.clone(), written.collect());
                reading(kind, &content, around.watching_since)
            }
            Err(fault) => GroupReading::unread(
                around.before.get(&name).map_or(Roster::unseen(kind), |was| was.roster.clone()),
                fault,
            ),
        };
        groups.insert(name, reading);
    }
    times
}

/// With no listing, none is known to be gone.
pub fn keep_unread(groups: &mut Groups, before: &Groups, fault: &Fault) {
    for (name, was) in before.iter().filter(|(_, was)| was.roster.kind.is_kept_in_zookeeper()) {
        groups.entry(name.clone()).or_insert_with(|| GroupReading::unread(was.roster.clone(), fault.clone()));
    }
}

/// Once a name has been qualified it stays so, and its history with it.
fn free_name(name: &str, kind: GroupType, taken: &Groups, before: &Groups) -> Name {
    let qualified = qualified_name(name, kind);
    if taken.contains_key(name) || before.contains_key(qualified.as_str()) { qualified.into() } else { name.into() }
}

/// A consumer's threads own partitions under its id and their number.
fn members(content: &Content) -> Vec<&str> {
    let owners: BTreeSet<_> = content.places.values().filter_map(|place| place.owner.as_deref()).collect();
    let has_thread = |id: &str| owners.iter().any(|owner| owner.rsplit_once('-').is_some_and(|(stem, _)| stem == id));
    let idle: BTreeSet<_> = content.registered.iter().map(String::as_str).filter(|id| !has_thread(id)).collect();
    owners.union(&idle).copied().collect()
}

fn reading(kind: GroupType, content: &Content, watching_since: Millis) -> GroupReading {
    let (members, mut topics) = (members(content), BTreeMap::<Name, Vec<Cursor>>::new());
    let mut held = vec![0; members.len()];
    for ((topic, partition), place) in &content.places {
        let owner = place.owner.as_deref().and_then(|owner| members.binary_search(&owner).ok());
        owner.into_iter().for_each(|index| held[index] += 1);
        topics.entry(topic.clone()).or_default().push(Cursor {
            partition: *partition,
            committed: place.committed,
            owner: owner.map(|index| index as u32),
            untouched_since: place.times.map(|[_, written]| written).filter(|at| (0..watching_since).contains(at)),
            ..Cursor::default()
        });
    }
    let member = |(name, partitions): (&&str, u32)| RosterMember { identity: Arc::new(Owner::named(name)), partitions };
    let last_write = content.places.values().filter_map(|place| Some(place.times?[1])).max();
    let roster = Roster {
        state: if members.is_empty() { GroupState::Empty } else { GroupState::Stable },
        protocol_type: "consumer".into(),
        members: Some(members.iter().zip(held).map(member).collect()),
        commit_hour: last_write.map(|at| at.max(0) / HOUR * HOUR),
        ..Roster::unseen(kind)
    };
    GroupReading { roster, topics: topics.into() }
}
