//! The alerts of one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use tidemark_types::{Alert, Cluster, Finding, Millis, Name, Resolution};

use super::group::GroupWatch;
use super::health::{self, Symptom};
use super::policy::Roster;
use super::tracked::{Subject, Tracker};
use super::{Change, Policy, Sighting, Tick, Tracked, Vitals};
use crate::{Filter, PackedGroup, Snapshot};

pub struct Watch {
    assignments: Assignments,
    groups: BTreeMap<Name, GroupWatch>,
    health: Tracker,
}

/// A policy, worked out for one cluster.
pub(super) struct Assignments {
    cluster: Name,
    policy: Arc<Policy>,
    /// One for each team, and last the one for groups that have none.
    rosters: Vec<Roster>,
}

impl Assignments {
    pub fn new(cluster: Name, policy: Arc<Policy>) -> Self {
        let teams = policy.teams.iter().map(Some).chain([None]);
        Self { rosters: teams.map(|team| policy.roster(&cluster, team)).collect(), cluster, policy }
    }

    pub fn watch(&self, group: &Name) -> GroupWatch {
        let team = self.policy.team_of(&self.cluster, group).unwrap_or(self.policy.teams.len());
        GroupWatch::new(&self.cluster, group, &self.rosters[team])
    }
}

impl Watch {
    pub fn new(cluster: Name, policy: Arc<Policy>) -> Self {
        Self { assignments: Assignments::new(cluster, policy), groups: BTreeMap::new(), health: Tracker::default() }
    }

    /// Picks up after a restart, or from another replica. A group that `included` now leaves out has not vanished.
    pub fn restore(&mut self, kept: Vec<Tracked>, included: &Filter, now: Millis) -> Vec<Change> {
        let mut changes = Vec::new();
        self.health.0.clear();
        self.groups.values_mut().for_each(|watch| watch.tracker.0.clear());
        for tracked in kept {
            match tracked.alert.group.clone() {
                Some(group) => self.group(&group).tracker.0.push(tracked),
                None => self.health.0.push(tracked),
            }
        }
        self.groups.retain(|name, watch| {
            watch.tracker.close(|_| !included.allows(name), Resolution::Withdrawn, now, &mut changes);
            watch.withdraw_orphans(now, &mut changes);
            included.allows(name)
        });
        changes
    }

    fn group(&mut self, name: &Name) -> &mut GroupWatch {
        self.groups.entry(name.clone()).or_insert_with(|| self.assignments.watch(name))
    }

    pub fn excuse(&mut self, group: &Name, until: Millis) {
        self.group(group).excused_until = until;
    }

    /// An alert lives on under a rule of the same name.
    pub fn adopt(&mut self, policy: Arc<Policy>, now: Millis) -> Vec<Change> {
        let mut changes = Vec::new();
        self.assignments = Assignments::new(self.assignments.cluster.clone(), policy);
        for (name, watch) in &mut self.groups {
            let earlier = std::mem::replace(watch, self.assignments.watch(name));
            watch.succeed(earlier, now, &mut changes);
        }
        changes
    }

    /// `follows` is the poll before, unless polling had a break since.
    pub fn step(&mut self, snapshot: &Snapshot, follows: Option<Millis>) -> Vec<Change> {
        let (tick, mut changes) = (Tick { at: snapshot.observation.at, follows }, Vec::new());
        self.visit_groups(snapshot, |watch, seen| watch.observe(tick, seen, &mut changes));
        self.observe_symptom(health::brokers(snapshot), tick, &mut changes);
        changes
    }

    /// In place of `step`, while another replica judges.
    pub fn look_on(&mut self, snapshot: &Snapshot) {
        let (tick, limit) = (Tick { at: snapshot.observation.at, follows: None }, snapshot.observation.watch_limit());
        self.visit_groups(snapshot, |watch, seen| watch.look_on(tick, seen, 2 * limit));
    }

    /// Those of the snapshot, and those that are gone from it and not yet spent.
    fn visit_groups(&mut self, snapshot: &Snapshot, mut visit: impl FnMut(&mut GroupWatch, Option<Sighting<'_>>)) {
        if !self.groups.keys().eq(snapshot.groups.keys()) {
            snapshot.groups.keys().for_each(|name| _ = self.group(name));
        }
        let (mut present, mut topics) = (snapshot.groups.iter().peekable(), Vec::new());
        self.groups.retain(|name, watch| {
            let group = present.next_if(|(next, _)| *next == name);
            let seen = group.map(|(_, group)| sighting(group, watch.has_topic_rules(), &mut topics));
            visit(watch, seen);
            group.is_some() || !watch.is_spent()
        });
    }

    /// Driven by a clock of its own, since a collector that hangs makes no poll.
    pub fn check_health(&mut self, cluster: &Cluster, tick: Tick) -> Vec<Change> {
        let mut changes = Vec::new();
        for symptom in [health::staleness(cluster), health::store(cluster)] {
            self.observe_symptom(symptom, tick, &mut changes);
        }
        changes
    }

    fn observe_symptom(&mut self, symptom: Symptom, tick: Tick, changes: &mut Vec<Change>) {
        let Symptom { rule, severity, verdict, reason } = symptom;
        let Assignments { cluster, policy, .. } = &self.assignments;
        let (duty, subject) = (policy.health_duty(rule, severity), Subject { cluster, group: None, topic: None, tick });
        self.health.observe(
            &duty,
            subject,
            |_| verdict,
            |_| Finding { as_of: tick.at, reason, ..Finding::default() },
            changes,
        );
    }

    /// Pending and firing.
    pub fn alerts(&self) -> impl Iterator<Item = &Alert> {
        let trackers = [&self.health].into_iter().chain(self.groups.values().map(|watch| &watch.tracker));
        trackers.flat_map(|tracker| &tracker.0).map(|tracked| &tracked.alert)
    }
}

fn sighting<'a>(group: &'a PackedGroup, with_topics: bool, topics: &'a mut Vec<(Name, Vitals)>) -> Sighting<'a> {
    let vitals = Vitals::of_group(&group.summary);
    topics.clear();
    if with_topics && !group.summary.stale {
        topics.extend(group.topic_totals.iter().map(|topic| (topic.topic.clone(), vitals.in_topic(topic))));
    }
    Sighting { vitals, reason: &group.summary.reason, topics }
}
