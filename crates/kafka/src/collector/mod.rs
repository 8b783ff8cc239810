//! One poll of a cluster.

mod census;
mod editor;
mod facts;
mod following;
mod kept;
mod link;
mod logs;
mod probes;
mod readings;
mod starts;

use std::collections::BTreeMap;
use std::time::Duration;

use tidemark_core::{BrokerId, Filter, GROUPS_MISSING, GroupReading, Judge, Observation, Snapshot, offsets_partition};
use tidemark_types::{Millis, Name};

use self::census::Census;
pub use self::editor::Editor;
use self::link::Link;
pub(crate) use self::link::brokers_in;
use self::logs::Topics;
use self::readings::Sources;
use crate::client::Client;
use crate::connection::Connection;
use crate::ffi::{Admin, Edge, Listing};
use crate::follower::Follower;
use crate::internal::{CommitLog, GroupLedger, ShareLedger};
use crate::prober::Prober;
use crate::zookeeper::{Keeper, ZooKeeper};
use crate::{Clock, lock};

#[derive(Clone, Debug)]
pub struct CollectorSettings {
    pub connection: Connection,
    /// Where old consumers and Storm spouts keep their offsets.
    pub zookeeper: Option<ZooKeeper>,
    /// The id that the cluster must have. Without one, it must keep the id that it had.
    pub cluster_id: Option<String>,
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
    link: Link,
    keeper: Option<Keeper>,
    commit_log: CommitLog,
    /// The controller that the brokers last named, and for how many polls in a row.
    named_controller: (Option<BrokerId>, u32),
    groups: Follower<GroupLedger>,
    shares: Follower<ShareLedger>,
    prober: Option<Prober>,
}

impl Collector {
    /// Does not wait for the cluster.
    pub fn new(settings: CollectorSettings, commit_log: &CommitLog, clock: Clock) -> Self {
        let connection = &settings.connection;
        Self {
            clock,
            started_at: clock(),
            polls: 0,
            link: Link::new(connection.clone()),
            keeper: settings.zookeeper.as_ref().map(Keeper::new),
            commit_log: commit_log.clone(),
            named_controller: (None, 0),
            groups: Follower::new(connection.clone(), commit_log.followed.clone()),
            shares: Follower::new(connection.clone(), Default::default()),
            prober: settings.probe.then(|| Prober::start(connection.clone(), settings.refresh, clock)),
            settings,
        }
    }

    /// Reads starts, then commits, then ends: any other order would invent loss or negative lag.
    ///
    /// `before` is the last good poll, or an empty one. Only a cluster that tells nothing is an error; any smaller
    /// failure is marked on the group or partition that it costs.
    pub fn poll(&mut self, before: &Observation) -> Result<Observation, String> {
        let began = (self.clock)();
        let (mut client, metadata) = self.link.connect()?;
        let id = self.identify(&client, before).inspect_err(|_| self.link.start_over())?;
        let mut topics = logs::from_metadata(&metadata, &before.topics, |topic| self.reads_topic(topic));
        let listing = list_groups(&client, before).map_err(|cause| self.link.wrong_listener().unwrap_or(cause))?;
        let resting = self.link.resting(&listing);
        let listing_complete = listing.complete;
        let mut census = census::candidates(listing, &before.groups, &topics, &self.settings.groups);
        if !census.is_empty() {
            client = self.link.with_group_id()?;
        }
        let mut admin = Admin::new(&client);
        admin.silent = resting;
        census::describe_the_rest(&mut admin, &mut census);
        let starts = starts::read(&mut admin, &topics, before, self.polls, began);
        if self.catches_up() {
            self.catch_up(&mut admin, &topics, census.len());
        }
        let mut groups = self.read_groups(&mut admin, census, &topics, listing_complete, before);
        let has_own_groups = !groups.is_empty();
        let zookeeper_notice = self.add_kept_groups(&mut groups, &topics, before);
        let ends = logs::read_edge(&mut admin, &topics, Edge::End, |_, _| true);
        let at = (self.clock)().max(before.at + 1);
        logs::fill_logs(&mut topics, &starts, &ends);
        self.check_still_there(&topics)?;
        logs::fill_stable_offsets(&mut admin, &mut topics, &before.topics);
        logs::fill_ids(&mut admin, &mut topics, &before.topics, self.polls);
        starts::carry_over(&mut topics, &starts, &before.topics);
        self.link.note_silent(&admin.silent);

        if !self.catches_up() {
            self.aim_followers(&topics);
        }
        self.polls += 1;
        self.note_controller(&client);
        let mut cluster = self.facts(id, &topics, listing_complete, has_own_groups);
        cluster.notices.extend(zookeeper_notice);
        let mut observation = Observation { at, duration_ms: ((self.clock)() - began).max(0), cluster, topics, groups };
        probes::attach(&mut observation, before, &self.prober.as_ref().map(Prober::take_probes).unwrap_or_default());
        Ok(observation)
    }

    /// Their results come with a later poll.
    pub fn request_probes(&self, judge: &Judge, snapshot: &Snapshot) {
        if let Some(prober) = &self.prober {
            prober.request(|denied_topics| judge.probes_wanted(snapshot, denied_topics));
        }
    }

    fn reads_topic(&self, topic: &str) -> bool {
        following::FOLLOWED.contains(&topic) || self.settings.topics.allows(topic)
    }

    /// Returns a notice if ZooKeeper cannot be read.
    fn add_kept_groups(
        &mut self,
        groups: &mut BTreeMap<Name, GroupReading>,
        topics: &Topics,
        before: &Observation,
    ) -> Option<Name> {
        match self.keeper.as_mut()?.groups(&self.settings.groups, (self.clock)()) {
            Ok(listed) => {
                let around = kept::Surroundings { topics, before: &before.groups, watching_since: self.started_at };
                *lock(&self.commit_log.nodes) = kept::add(groups, listed, &around);
                None
            }
            Err(fault) => {
                kept::keep_unread(groups, &before.groups, &fault);
                Some(format!("{GROUPS_MISSING}, those of old consumers and of Storm: {fault}.").into())
            }
        }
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
        let unchanged = |name: &Name| before.groups.get(name).filter(|was| self.is_unchanged(name, was, topics));
        let unchanged = Vec::from_iter(census.keys().map(unchanged));
        let changed = census.iter().zip(&unchanged).filter(|(_, unchanged)| unchanged.is_none());
        let askable = changed.filter_map(|((name, candidate), _)| Some((&**name, coordinator(candidate)?)));
        let mut answers = admin.commits(askable).into_iter();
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
        let readings = census.into_iter().zip(unchanged).filter_map(|((name, candidate), unchanged)| {
            let was = before.groups.get(&name);
            let asked = || coordinator(&candidate).and_then(|_| answers.next());
            let commits = unchanged.map(|was| Ok(readings::commits_of(was))).or_else(asked);
            let reading = sources.reading(&name, candidate, commits, was.map(|was| &was.roster))?;
            Some((name, readings::compacted(reading, was)))
        });
        readings.collect()
    }

    /// A cluster that goes away in mid-poll has failed the poll, or the last figures would be lost for the outage.
    fn check_still_there(&mut self, topics: &Topics) -> Result<(), String> {
        if logs::has_every_leader_failed(topics) { self.link.connect().map(drop) } else { Ok(()) }
    }
}

/// Spreads names over `turns` polls. Each keeps its turn as others come and go.
fn has_turn(name: &str, poll: usize, turns: usize) -> bool {
    offsets_partition(name, turns as u32) == Some((poll % turns) as i32)
}

/// One broker's failure can fail the whole listing; the known groups are then asked for by name.
fn list_groups(client: &Client, before: &Observation) -> Result<Listing, String> {
    match Admin::new(client).list_groups() {
        Err(code) if before.groups.is_empty() => Err(format!("cannot list the cluster's groups: {code}")),
        listing => Ok(listing.unwrap_or(Listing { groups: Vec::new(), complete: false })),
    }
}
