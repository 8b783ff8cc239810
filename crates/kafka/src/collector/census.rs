//! Finds out which groups exist, and who their members are.

use std::collections::BTreeMap;

use tidemark_core::{BrokerId, Filter, GroupReading, OFFSETS_TOPIC, offsets_partition};
use tidemark_types::Name;

use super::logs::Topics;
use crate::fault::Code;
use crate::ffi::{Admin, Description, Listing};

/// A group that may exist.
#[derive(Debug, PartialEq)]
pub struct Candidate {
    pub coordinator: Option<BrokerId>,
    pub listed: bool,
    /// `None` where the admin API calls it dead: it is gone, or a Streams or share group.
    pub description: Result<Option<Description>, Code>,
}

pub type Census = BTreeMap<Name, Candidate>;

/// The listed groups, and those known before: only its coordinator can say that a group is gone.
pub fn candidates(listing: Listing, known: &BTreeMap<Name, GroupReading>, topics: &Topics, filter: &Filter) -> Census {
    let mut census = Census::new();
    for group in listing.groups.into_iter().filter(|group| filter.allows(&group.name)) {
        let name = known.get_key_value(group.name.as_str()).map_or_else(|| group.name.into(), |(name, _)| name.clone());
        let candidate = Candidate { coordinator: Some(group.broker), listed: true, description: group.description };
        // While a coordinator moves, two brokers may list the group.
        let rank = |candidate: &Candidate| {
            let is_coordinator = candidate.coordinator == coordinator_of(&name, topics);
            (candidate.description.is_ok(), is_coordinator, matches!(candidate.description, Ok(Some(_))))
        };
        if census.get(&name).is_none_or(|other| rank(&candidate) > rank(other)) {
            census.insert(name, candidate);
        }
    }
    for (name, reading) in
        known.iter().filter(|(name, was)| filter.allows(name) && !was.roster.kind.is_kept_in_zookeeper())
    {
        census.entry(name.clone()).or_insert_with(|| {
            let coordinator = if topics.contains_key(OFFSETS_TOPIC) {
                coordinator_of(name, topics)
            } else {
                reading.roster.coordinator
            };
            Candidate { coordinator, listed: false, description: Ok(None) }
        });
    }
    census
}

pub fn coordinator_of(group: &str, topics: &Topics) -> Option<BrokerId> {
    let partitions = &topics.get(OFFSETS_TOPIC)?.partitions;
    partitions.get(offsets_partition(group, partitions.len() as u32)? as usize)?.placement.leader
}

/// Asks by name about the groups that the listing left out or called dead, as it does every new-protocol group.
pub fn describe_the_rest(admin: &mut Admin<'_>, census: &mut Census) {
    let undescribed = census.iter_mut().filter(|(_, candidate)| candidate.description == Ok(None));
    let mut asked: Vec<_> =
        undescribed.filter_map(|(name, candidate)| Some((name, candidate.coordinator?, candidate))).collect();
    let answers = admin.describe_groups(asked.iter().map(|(name, coordinator, _)| (&***name, *coordinator)));
    for ((_, _, candidate), answer) in asked.iter_mut().zip(answers) {
        candidate.description = answer;
    }
}

#[cfg(test)]
mod tests {
    use tidemark_core::{Placement, Topic, TopicPartition};
    use tidemark_types::{GroupState, GroupType};

    use super::*;
    use crate::ffi::Listed;

    fn listed(name: &str, broker: BrokerId, state: GroupState) -> Listed {
        let description = Description {
            kind: GroupType::Classic,
            state,
            protocol_type: "consumer".into(),
            assignor: None,
            members: Vec::new(),
        };
        Listed { name: name.to_owned(), broker, description: Ok(Some(description)) }
    }

    fn census(groups: Vec<Listed>, filter: &Filter) -> Census {
        let partition = TopicPartition {
            placement: Placement { leader: Some(2), ..Placement::default() },
            log: Err("unread".into()),
        };
        let topics = [(OFFSETS_TOPIC.into(), Topic { id: None, partitions: vec![partition] })].into();
        candidates(Listing { groups, complete: true }, &BTreeMap::new(), &topics, filter)
    }

    #[test]
    fn of_two_brokers_that_list_a_group_its_coordinator_is_believed() {
        let (former, coordinator) = (|| listed("g", 1, GroupState::Empty), || listed("g", 2, GroupState::Stable));
        for groups in [vec![former(), coordinator()], vec![coordinator(), former()]] {
            let believed = Candidate { coordinator: Some(2), listed: true, description: coordinator().description };
            assert_eq!(census(groups, &Filter::default()), [("g".into(), believed)].into());
        }
    }

    #[test]
    fn an_excluded_group_is_never_asked_about() {
        let filter = Filter { exclude: vec!["^console-".parse().unwrap()], ..Filter::default() };
        let groups = ["app", "console-1"].map(|name| listed(name, 2, GroupState::Empty));
        assert_eq!(census(groups.into(), &filter).into_keys().collect::<Vec<_>>(), ["app".into()]);
    }
}
