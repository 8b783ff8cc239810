//! What a poll would have read, had it seen these rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tidemark_types::{GroupState, GroupType, Name, Owner};

use super::window::{Pass, Reading};
use crate::{Cursor, Fault, GroupReading, Log, Placement, Roster, RosterMember, Topic, TopicPartition};

/// What KafkaOffsetMonitor writes for no owner, unless the group is in ZooKeeper.
pub const NO_OWNER: &str = "NA";

/// The file does not say, but only ZooKeeper gives an owner that is null, or a name without a host.
pub fn kind_of(passes: &[Pass]) -> GroupType {
    let is_kafkas = |owner: &str| owner == NO_OWNER || owner.contains('/');
    let mut readings = passes.iter().flat_map(|pass| &pass.readings);
    if readings.all(|reading| reading.owner.as_deref().is_some_and(is_kafkas)) {
        GroupType::Classic
    } else {
        GroupType::Zookeeper
    }
}

pub fn topics<'a>(
    readings: impl Iterator<Item = &'a Reading>,
    partitions: &HashMap<Name, usize>,
) -> BTreeMap<Name, Topic> {
    let unread = TopicPartition { placement: Placement::default(), log: Err(Fault::from("its end was not recorded")) };
    let mut topics = BTreeMap::new();
    for Reading { topic, partition, end, .. } in readings {
        let blank =
            || Topic { id: None, partitions: vec![unread.clone(); partitions.get(topic).copied().unwrap_or(0)] };
        let place = topics.entry(topic.clone()).or_insert_with(blank).partitions.get_mut(*partition as usize);
        if let Some(place) = place.filter(|_| *end >= 0) {
            place.log = Ok(Log { start: None, stable: None, end: *end });
        }
    }
    topics
}

pub fn group(readings: &[Reading], kind: GroupType) -> GroupReading {
    let owner_of = |reading: &Reading| reading.owner.clone().filter(|owner| &**owner != NO_OWNER);
    let owners = Vec::from_iter(readings.iter().filter_map(owner_of).collect::<BTreeSet<_>>());
    let (mut held, mut topics) = (vec![0; owners.len()], BTreeMap::<Name, Vec<Cursor>>::new());
    for reading in readings {
        let owner = owner_of(reading).and_then(|owner| owners.binary_search(&owner).ok());
        owner.into_iter().for_each(|index| held[index] += 1);
        topics.entry(reading.topic.clone()).or_default().push(Cursor {
            partition: reading.partition,
            committed: Some(reading.committed).filter(|committed| *committed >= 0),
            owner: owner.map(|index| index as u32),
            ..Cursor::default()
        });
    }
    for cursors in topics.values_mut() {
        cursors.sort_by_key(|cursor| cursor.partition);
        cursors.dedup_by_key(|cursor| cursor.partition);
    }
    let member = |(text, partitions): (&Name, u32)| RosterMember { identity: Arc::new(owner(text)), partitions };
    // `NA` also stands for an owner that it could not see.
    let are_seen = !owners.is_empty() || kind == GroupType::Zookeeper;
    let roster = Roster {
        state: match owners.is_empty() {
            false => GroupState::Stable,
            true if are_seen => GroupState::Empty,
            true => GroupState::Unknown,
        },
        protocol_type: "consumer".into(),
        members: are_seen.then(|| owners.iter().zip(held).map(member).collect()),
        ..Roster::unseen(kind)
    };
    GroupReading { roster, topics: topics.into() }
}

/// `app-1/10.0.0.7` is a client and its host.
fn owner(text: &Name) -> Owner {
    let (client, host) = text.split_at(text.rfind('/').unwrap_or(text.len()));
    Owner { member_id: text.clone(), client_id: client.into(), host: host.into() }
}
