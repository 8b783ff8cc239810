//! One poll of a cluster.

mod census;
mod editor;
mod logs;
mod probes;
mod readings;

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::metadata::Metadata;
use tidemark_core::{Broker, BrokerId, ClusterFacts, Filter, GroupReading, OFFSETS_TOPIC, Observation, ProbeRequest};
use tidemark_types::{Millis, Name};

use self::census::Census;
pub use self::editor::Editor;
use self::logs::Topics;
use self::readings::Sources;
use crate::client::{Client, Connection};
use crate::ffi::{self, Admin, Edge, Listing};
use crate::follower::Follower;
use crate::internal::{CommitLog, GroupLedger, Ledger, ShareLedger};
use crate::prober::Prober;
use crate::{Clock, lock};

#[derive(Clone, Debug)]
pub struct CollectorSettings {
    pub connection: Connection,
    pub refresh: Duration,
    pub groups: Filter,
    pub topics: Filter,
    /// Whether to read Kafka's internal topics.
    pub follow: bool,
    pub probe: bool,
}

pub struct Collector {
    settings: CollectorSettings,
    clock: Clock,
    started_at: Millis,
    polls: usize,
    client: Client,
    has_group_id: bool,
    /// The controller that the brokers last named, and for how many polls in a row.
    named_controller: (Option<BrokerId>, u32),
    groups: Follower<GroupLedger>,
    shares: Follower<ShareLedger>,
    prober: Option<Prober>,
}

impl Collector {
    /// Does not wait for the cluster.
    pub fn new(settings: CollectorSettings, commit_log: &CommitLog, clock: Clock) -> Result<Self, String> {
        let connection = &settings.connection;
        Ok(Self {
            clock,
            started_at: clock(),
            polls: 0,
            client: Client::new(connection, &[])?,
            has_group_id: false,
            named_controller: (None, 0),
            groups: Follower::new(connection.clone(), commit_log.0.clone()),
            shares: Follower::new(connection.clone(), Default::default()),
            prober: settings.probe.then(|| Prober::start(connection.clone(), settings.refresh, clock)),
            settings,
        })
    }

    /// Reads starts, then commits, then ends: any other order would invent loss or negative lag.
    ///
    /// `before` is the last good poll, or an empty one. Only a cluster that tells nothing is an error; any smaller
    /// failure is marked on the group or partition that it costs.
    pub fn poll(&mut self, before: &Observation) -> Result<Observation, String> {
        let began = (self.clock)();
        let metadata = self.metadata()?;
        let mut topics = logs::from_metadata(&metadata, &before.topics, |topic| self.reads_topic(topic));
        let listing = self.list_groups(before)?;
        let listing_complete = listing.complete;
        let mut census = census::candidates(listing, &before.groups, &topics, &self.settings.groups);
        if !census.is_empty() {
            self.take_group_id()?;
        }

        let mut admin = Admin::new(&self.client);
        census::describe_the_rest(&mut admin, &mut census);
        let starts = logs::read_edge(&mut admin, &topics, Edge::Start, |_, _| true);
        let groups = self.read_groups(&mut admin, census, &topics, listing_complete, before);
        let ends = logs::read_edge(&mut admin, &topics, Edge::End, |_, _| true);
        let at = (self.clock)().max(before.at + 1);
        logs::fill_logs(&mut topics, &starts, &ends);
        logs::fill_stable_offsets(&mut admin, &mut topics, &before.topics);
        logs::fill_ids(&mut admin, &mut topics, &before.topics, self.polls);
        self.polls += 1;

        self.aim_followers(&topics);
        self.note_controller();
        let cluster = self.facts(&metadata, &topics, listing_complete, !groups.is_empty());
        let mut observation = Observation { at, duration_ms: ((self.clock)() - began).max(0), cluster, topics, groups };
        if let Some(prober) = &self.prober {
            probes::attach(&mut observation, before, &prober.take_probes());
        }
        Ok(observation)
    }

    /// Their results come with a later poll.
    pub fn request_probes(&self, requests: Vec<ProbeRequest>) {
        if let Some(prober) = &self.prober {
            prober.request(requests);
        }
    }

    pub fn skipped_records(&self) -> u64 {
        lock(&self.groups.state).skipped + lock(&self.shares.state).skipped
    }

    fn metadata(&self) -> Result<Metadata, String> {
        self.client
            .metadata()
            .map_err(|cause| format!("cannot reach Kafka at {}: {cause}", self.settings.connection.brokers))
    }

    fn reads_topic(&self, topic: &str) -> bool {
        [GroupLedger::TOPIC, ShareLedger::TOPIC].contains(&topic) || self.settings.topics.allows(topic)
    }

    /// One broker's failure can fail the whole listing; the known groups are then asked for by name.
    fn list_groups(&self, before: &Observation) -> Result<Listing, String> {
        match Admin::new(&self.client).list_groups() {
            Err(code) if before.groups.is_empty() => Err(format!("cannot list the cluster's groups: {code}")),
            listing => Ok(listing.unwrap_or(Listing { groups: Vec::new(), complete: false })),
        }
    }

    /// Fetching commits needs a handle with a `group.id`, which is never joined. Such a handle looks up its own
    /// coordinator, and on a new cluster that would create `__consumer_offsets`, so it waits until there is a group.
    fn take_group_id(&mut self) -> Result<(), String> {
        if !self.has_group_id {
            self.client = Client::new(&self.settings.connection, &[("group.id", "tidemark")])?;
            self.has_group_id = true;
            self.metadata()?;
        }
        Ok(())
    }

    fn read_groups(
        &self,
        admin: &mut Admin<'_>,
        census: Census,
        topics: &Topics,
        listing_complete: bool,
        before: &Observation,
    ) -> BTreeMap<Name, GroupReading> {
        let coordinator =
            |candidate: &census::Candidate| candidate.coordinator.filter(|_| candidate.description.is_ok());
        let askable = census.iter().filter_map(|(name, candidate)| Some((&**name, coordinator(candidate)?)));
        let mut commits = admin.commits(askable).into_iter();
        let sources = Sources {
            topics,
            topics_by_id: topics.iter().filter_map(|(name, topic)| Some((topic.id?, name.clone()))).collect(),
            topic_filter: &self.settings.topics,
            listing_complete,
            groups: &lock(&self.groups.state),
            shares: &lock(&self.shares.state),
            following: self.settings.follow,
            watching_since: self.started_at,
        };
        let readings = census.into_iter().filter_map(|(name, candidate)| {
            let commits = coordinator(&candidate).and_then(|_| commits.next());
            let reading =
                sources.reading(&name, candidate, commits, before.groups.get(&name).map(|before| &before.roster))?;
            Some((name, reading))
        });
        readings.collect()
    }

    fn aim_followers(&mut self, topics: &Topics) {
        if let Some(topic) = topics.get(GroupLedger::TOPIC).filter(|_| self.settings.follow) {
            self.groups.aim_at(topic);
        }
        if let Some(topic) = topics.get(ShareLedger::TOPIC).filter(|_| self.settings.follow) {
            self.shares.aim_at(topic);
        }
    }

    fn note_controller(&mut self) {
        let (named, (before, polls)) = (ffi::controller_id(&self.client), self.named_controller);
        self.named_controller = (named, if named == before { polls.saturating_add(1) } else { 1 });
    }

    /// KRaft keeps its controller from clients, and names a broker at random in its place.
    fn steady_controller(&self, brokers: usize) -> Option<BrokerId> {
        const BEYOND_CHANCE: u32 = 20;
        let (named, polls) = self.named_controller;
        named.filter(|_| brokers == 1 || polls >= BEYOND_CHANCE)
    }

    fn facts(&self, metadata: &Metadata, topics: &Topics, listing_complete: bool, has_groups: bool) -> ClusterFacts {
        let brokers = metadata.brokers().iter();
        let mut brokers: Vec<_> =
            brokers.map(|b| Broker { id: b.id(), host: b.host().into(), port: b.port() }).collect();
        brokers.sort_by_key(|broker| broker.id);
        let offsets_topic = topics.get(OFFSETS_TOPIC);
        let incomplete =
            (!listing_complete).then(|| "A broker did not list its groups, so new groups may be missing.".into());
        let notices = [incomplete, self.follower_notice(offsets_topic.is_none() && has_groups), self.prober_notice()];
        ClusterFacts {
            id: ffi::cluster_id(&self.client).map(Name::from),
            refresh_ms: self.settings.refresh.as_millis() as Millis,
            controller: self.steady_controller(brokers.len()),
            brokers,
            offsets_partitions: offsets_topic.map(|topic| topic.partitions.len() as u32),
            notices: notices.into_iter().flatten().collect(),
        }
    }

    fn follower_notice(&self, topic_is_hidden: bool) -> Option<Name> {
        let hidden = || format!("the cluster hides {OFFSETS_TOPIC}, or Tidemark needs the Read right on it").into();
        let cause =
            lock(&self.groups.state).hindrance().or_else(|| (topic_is_hidden && self.settings.follow).then(hidden))?;
        Some(format!("Commit times and the members of Streams and share groups are unknown: {cause}.").into())
    }

    fn prober_notice(&self) -> Option<Name> {
        let denied = self.prober.as_ref()?.denied_topics();
        let topics = match denied.len() {
            1 => format!("the topic {}", denied.first()?),
            many => format!("{many} topics, {} among them", denied.first()?),
        };
        Some(
            format!(
                "Backlogs are upper bounds and old records have no age: Tidemark needs the Read right on {topics}."
            )
            .into(),
        )
    }
}
