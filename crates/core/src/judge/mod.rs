//! Folds observations into verdicts. `docs/statuses.md` states these rules for users.

mod backlog;
mod causes;
mod cursor;
mod cursors;
mod drain;
mod group;
mod habit;
mod pace;
mod partition;
mod past;
mod probing;
mod reason;
pub(crate) mod rebalances;
mod recovery;
mod status;
mod time_lag;
mod timeline;
mod topic;
mod totals;
mod trend;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Group, GroupType, Name};

pub use self::backlog::lag;
use self::group::{GroupMemory, Surroundings, describe};
pub use self::past::{PastVerdict, past_group};
pub use self::probing::ProbeRequest;
use self::probing::Wishes;
use self::topic::TopicMemory;
use crate::{Fault, Observation, PackedGroup, Roster, Rules, Snapshot, Staleness};

/// All that judging remembers of one cluster from earlier polls. The store keeps it as a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Judge {
    topics: BTreeMap<Name, TopicMemory>,
    groups: BTreeMap<Name, GroupMemory>,
    has_judged: bool,
    /// The groups that have a firing alert, and so are not dormant.
    pub alerting: BTreeSet<Name>,
}

impl Judge {
    /// For a cluster that has been watched before, so that its stopped groups do not pass for long dead.
    pub fn having_forgotten() -> Self {
        Self { has_judged: true, ..Self::default() }
    }

    /// Judges the next poll. No verdict depends on `previous`: it lends the last figures of groups that could not
    /// be read, and the groups that have not changed.
    pub fn step(&mut self, observation: Observation, rules: &Rules, previous: Option<&Snapshot>) -> Snapshot {
        self.topics.retain(|name, _| observation.topics.contains_key(name));
        for (name, topic) in &observation.topics {
            self.topics.entry(name.clone()).or_default().observe(topic, &observation);
        }
        self.groups.retain(|name, _| observation.groups.contains_key(name));
        let groups = observation.groups.iter().map(|(name, reading)| {
            let before = previous.and_then(|previous| Some((previous, previous.groups.get(name)?)));
            let mut group = match &reading.roster.fault {
                Some(fault) => unread_group(name, &reading.roster, fault, &observation, before),
                None => {
                    let around = Surroundings {
                        observation: &observation,
                        topics: &self.topics,
                        limits: rules.limits(name),
                        is_first_poll: !self.has_judged,
                    };
                    self.groups.entry(name.clone()).or_default().judge(name, reading, around)
                }
            };
            group.summary.team = rules.team_of(name);
            group.summary.dormant &= !self.alerting.contains(name);
            let group = PackedGroup::from(group);
            let unchanged = before.map(|(_, before)| before).filter(|before| ***before == group);
            (name.clone(), unchanged.cloned().unwrap_or_else(|| Arc::new(group)))
        });
        let groups = groups.collect();
        self.has_judged = true;
        let produce_rates = self.topics.iter().map(|(name, topic)| (name.clone(), topic.produce_rates())).collect();
        Snapshot { observation, groups, produce_rates }
    }

    /// The probes that would sharpen the snapshot that `step` has just returned.
    pub fn probes_wanted(&self, snapshot: &Snapshot, denied_topics: &BTreeSet<Name>) -> Vec<ProbeRequest> {
        let observation = &snapshot.observation;
        let mut wishes = Wishes::default();
        for ((name, reading), group) in observation.groups.iter().zip(snapshot.groups.values()) {
            let Some(memory) = self.groups.get(name).filter(|_| group.summary.totals.lag > Some(0)) else { continue };
            // A share group reads out of order, so the records after its start say nothing of its backlog.
            if reading.roster.kind == GroupType::Share {
                continue;
            }
            for (((topic, cursor), verdict), has_moved) in reading.cursors().zip(group.partitions()).zip(&memory.moved)
            {
                if let Some(Ok(log)) = observation.partition(topic, cursor.partition).map(|partition| &partition.log)
                    && !denied_topics.contains(topic)
                {
                    wishes.consider(&verdict, cursor, *log, *has_moved, observation.at);
                }
            }
        }
        wishes.most_useful_first()
    }
}

fn unread_group(
    name: &Name,
    roster: &Roster,
    fault: &Fault,
    observation: &Observation,
    before: Option<(&Snapshot, &Arc<PackedGroup>)>,
) -> Group {
    let mut group = match before {
        Some((_, group)) => group.unpacked(),
        None => describe(name, roster, Vec::new(), observation),
    };
    Staleness { as_of: before.map(|(snapshot, _)| snapshot.observation.at), cause: fault.clone() }.mark(&mut group);
    group
}
