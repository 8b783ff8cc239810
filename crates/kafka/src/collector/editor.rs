//! Reads what a change rests on, and writes it. Nothing else in this crate changes a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tidemark_core::changes::{Lookups, Place, Refusals};
use tidemark_core::{BrokerId, Fault, Filter, GroupReading, Observation, Offset, Pattern, ProbeRequest, Roster};
use tidemark_types::{GroupType, Millis, Move, Name, Plan};

use super::{Collector, CollectorSettings, census, logs};
use crate::client::Client;
use crate::fault::Code;
use crate::ffi::{Admin, Edge, Refused, Write};
use crate::{Clock, CommitLog, Connection, prober};

/// Every call blocks. Its handle is its own, so that a change never holds up a poll.
pub struct Editor {
    collector: Collector,
    client: Arc<Client>,
    /// Groups that are known before are asked for by name, even if a broker leaves them out of its listing.
    expected: Observation,
}

impl Editor {
    pub fn new(
        connection: Connection,
        cluster_id: Option<String>,
        groups: &[Name],
        clock: Clock,
    ) -> Result<Self, String> {
        let only = Filter {
            include: groups.iter().map(|name| Pattern::exactly(name)).collect::<Result<_, _>>()?,
            exclude: Vec::new(),
        };
        let settings = CollectorSettings {
            connection,
            zookeeper: None,
            cluster_id,
            refresh: Duration::ZERO,
            groups: only,
            topics: Filter::default(),
            follow: false,
            probe: false,
        };
        // Of all types, this one is kept when it is listed with no commits and cannot be described.
        let unseen = || GroupReading { roster: Roster::unseen(GroupType::Streams), topics: Arc::default() };
        let expected = Observation {
            groups: groups.iter().map(|name| (name.clone(), unseen())).collect(),
            ..Observation::default()
        };
        let mut collector = Collector::new(settings, &CommitLog::default(), clock);
        Ok(Self { client: collector.link.client()?, collector, expected })
    }

    pub fn brokers(&self) -> &str {
        self.collector.settings.connection.addresses()
    }

    /// The groups and every topic, as they are now.
    pub fn observe(&mut self) -> Result<Observation, String> {
        let mut observation = self.collector.poll(&self.expected)?;
        self.client = self.collector.link.client()?;
        // With no partition of the offsets topic to go by, only the listing can say where a group is.
        let is_listing_whole = !observation.cluster.notices.iter().any(|notice| tidemark_core::hides_groups(notice));
        if is_listing_whole && observation.cluster.offsets_partitions.is_none() {
            observation.groups.retain(|_, reading| reading.roster.coordinator.is_some());
        }
        Ok(observation)
    }

    /// The text stored with each of a group's commits.
    pub fn metadata(&self, group: &str, observation: &Observation) -> Result<BTreeMap<Place, Name>, String> {
        let Some(coordinator) = observation.groups.get(group).and_then(|reading| reading.roster.coordinator) else {
            return Ok(BTreeMap::new());
        };
        let answer = Admin::new(&self.client).commit_metadata(group, coordinator);
        answer.map_err(|code| format!("the group `{group}` cannot be read: {}", code.of_coordinator(coordinator)))
    }

    /// The first record stamped `at` or later, in each partition.
    pub fn find_by_time(&self, places: &BTreeSet<Place>, at: Millis, observation: &Observation) -> Lookups {
        let wanted = |topic: &Name, number: usize| places.contains(&(topic.clone(), number as i32));
        let found = logs::read_edge(&mut Admin::new(&self.client), &observation.topics, Edge::After(at), wanted);
        let lookup = |found: Result<Offset, Code>| {
            found.map(|offset| (offset != Edge::BEYOND).then_some(offset)).map_err(|code| code.to_string().into())
        };
        found.into_iter().map(|(place, found)| (place, lookup(found))).collect()
    }

    /// The next record that a group would be given, past transaction markers and what was aborted or compacted.
    pub fn find_next_record(&self, group: &str, (topic, partition): Place, observation: &Observation) -> Lookups {
        let cursors = observation.groups.get(group).and_then(|reading| reading.topics.get(&topic));
        let committed =
            cursors.and_then(|cursors| cursors.iter().find(|cursor| cursor.partition == partition)?.committed);
        let log = observation.partition(&topic, partition).and_then(|partition| partition.log.clone().ok());
        let request = log
            .zip(committed)
            .and_then(|(log, committed)| ProbeRequest::for_next_record(&topic, partition, log, committed));
        let found =
            request.map_or(Ok(None), |request| prober::first_record(&self.collector.settings.connection, request));
        [((topic, partition), found)].into()
    }

    pub fn write(&self, plan: &Plan, observation: &Observation) -> Refusals {
        let (commits, mut uncommits): (Vec<_>, Vec<_>) = plan.moves.iter().partition(|step| step.to.is_some());
        uncommits.retain(|step| step.from.is_some());
        let send = |moves: &[&Move], call| self.send(&plan.group, moves, observation, call);
        let answers = match plan.deletes_group {
            true => vec![(send(&[], Admin::delete_group), "Delete")],
            false => [
                (!commits.is_empty()).then(|| (send(&commits, Admin::commit), "Read")),
                (!uncommits.is_empty()).then(|| (send(&uncommits, Admin::uncommit), "Delete")),
            ]
            .into_iter()
            .flatten()
            .collect(),
        };
        let mut refusals = Refusals::default();
        for (answer, right) in answers {
            match answer {
                Err(code) => refusals.whole = Some(refusal(code, right)),
                Ok(refused) => refusals.partitions.extend(
                    refused.into_iter().map(|(topic, number, code)| ((topic.into(), number), refusal(code, right))),
                ),
            }
        }
        refusals
    }

    /// A group that does not exist yet may have no known coordinator; every other broker says that it is not.
    fn send<'a>(
        &'a self,
        group: &str,
        moves: &[&Move],
        observation: &Observation,
        call: fn(&mut Admin<'a>, Write<'_>) -> Result<Refused, Code>,
    ) -> Result<Refused, Code> {
        let listed = observation.groups.get(group).and_then(|reading| reading.roster.coordinator);
        let likely: Option<BrokerId> = listed.or_else(|| census::coordinator_of(group, &observation.topics));
        let brokers = likely.into_iter().chain(observation.cluster.brokers.iter().map(|broker| broker.id));
        let mut answers =
            brokers.map(|coordinator| call(&mut Admin::new(&self.client), Write { group, coordinator, moves }));
        let is_elsewhere = |answer: &Result<Refused, Code>| {
            answer.as_ref().map_or_else(|code| Some(*code), |refused| refused.first().map(|(.., code)| *code))
                == Some(Code::NOT_COORDINATOR)
        };
        answers.find(|answer| !is_elsewhere(answer)).unwrap_or(Err(Code::NOT_COORDINATOR))
    }
}

fn refusal(code: Code, right_on_group: &str) -> Fault {
    match code {
        Code::GROUP_DENIED => format!("not authorised: Tidemark needs the {right_on_group} right on this group").into(),
        Code::TOPIC_DENIED => "not authorised: Tidemark needs the Read right on this topic".into(),
        _ if code.is_about_members() => "the group has live members; stop them first".into(),
        _ => format!("Kafka answered: {code}").into(),
    }
}
