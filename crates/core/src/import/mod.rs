//! Turns KafkaOffsetMonitor's rows into judged polls.
//!
//! KafkaOffsetMonitor read one group after another, so each group has its own poll times and its own end offsets.
//! Groups that agree in both form a cohort. A cohort is stored together, like the groups of a normal poll.

mod batch;
mod cohort;
mod observe;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tidemark_types::{Millis, Name, SECOND};

use self::batch::GroupPoll;
pub use self::batch::{ImportBatch, ImportedRow};
pub use self::cohort::Cohort;
pub use self::observe::NO_OWNER;
use crate::{ClusterMetadata, Judge, JudgeRules, Observation, Snapshot, stale_after};

/// The state that an import carries from one batch to the next.
pub struct Importer {
    rules: JudgeRules,
    groups: HashMap<Name, GroupImportState>,
    /// For each topic, the highest partition count that any group has shown.
    partitions: HashMap<Name, usize>,
}

#[derive(Default)]
struct GroupImportState {
    judge: Judge,
    last_at: Option<Millis>,
    refresh: Option<Millis>,
}

/// One group's polls that are not stored yet.
struct GroupPolls {
    name: Name,
    refresh: Millis,
    polls: Vec<GroupPoll>,
}

impl Importer {
    pub fn new(rules: JudgeRules) -> Self {
        Self { rules, groups: HashMap::new(), partitions: HashMap::new() }
    }

    /// Divides a batch into cohorts. Skips the polls for which `is_stored(group, time)` is true.
    pub fn form_cohorts(&mut self, batch: ImportBatch, is_stored: impl Fn(&str, Millis) -> bool) -> Vec<Cohort> {
        // Drop the state of groups that have no rows in this batch, so that memory does not grow with old groups.
        self.groups.retain(|name, _| batch.groups.contains_key(name));
        let groups = batch.groups.into_iter().map(|(name, mut polls)| {
            polls.iter().flat_map(|poll| &poll.rows).for_each(|row| self.update_partition_count(row));
            let refresh = self.groups.entry(name.clone()).or_default().link_polls(&mut polls);
            polls.retain(|poll| !is_stored(&name, poll.at));
            GroupPolls { name, refresh, polls }
        });
        cohort::form_cohorts(groups.filter(|group| !group.polls.is_empty()))
    }

    fn update_partition_count(&mut self, row: &ImportedRow) {
        let count = self.partitions.entry(row.topic.clone()).or_default();
        *count = (row.partition as usize + 1).max(*count);
    }

    /// Judges each poll of the cohort. Also returns the time of the previous poll, unless there was a gap before this
    /// one.
    pub fn polls<'a>(&'a mut self, cohort: &'a Cohort) -> impl Iterator<Item = (Snapshot, Option<Millis>)> + 'a {
        let kinds: Vec<_> = cohort.0.iter().map(|group| observe::infer_group_type(&group.polls)).collect();
        let times = cohort.0.first().into_iter().flat_map(|first| first.polls.iter().map(|poll| (poll, first.refresh)));
        times.enumerate().map(move |(index, (poll, refresh_ms))| {
            let empty = Observation {
                at: poll.at,
                cluster: ClusterMetadata { refresh_ms, ..ClusterMetadata::default() },
                ..Observation::default()
            };
            let rows = cohort.0.iter().flat_map(|group| &group.polls[index].rows);
            let topics = observe::observe_topics(rows, &self.partitions);
            let mut combined = Snapshot { observation: empty.clone(), ..Snapshot::default() };
            for (GroupPolls { name, polls, .. }, kind) in cohort.0.iter().zip(&kinds) {
                let observed = observe::observe_group(&polls[index].rows, *kind);
                let group_topics =
                    observed.topics.keys().filter_map(|topic| Some((topic.clone(), topics.get(topic)?.clone())));
                let single_group = Observation {
                    topics: group_topics.collect(),
                    groups: BTreeMap::from([(name.clone(), observed)]),
                    ..empty.clone()
                };
                let judged = self.groups.entry(name.clone()).or_default().judge.step(
                    single_group,
                    &self.rules,
                    None,
                    &BTreeSet::new(),
                );
                combined.observation.groups.extend(judged.observation.groups);
                combined.groups.extend(judged.groups);
            }
            combined.observation.topics = topics;
            (combined, poll.previous_at)
        })
    }
}

impl GroupImportState {
    /// Sets `previous_at` of each poll. Returns the usual interval between polls, which the file does not record.
    fn link_polls(&mut self, polls: &mut [GroupPoll]) -> Millis {
        let mut intervals: Vec<_> = polls.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
        intervals.sort_unstable();
        let since_last = || Some(polls.first()?.at - self.last_at?);
        let usual = intervals.get(intervals.len().saturating_sub(1) / 2).copied().or(self.refresh).or_else(since_last);
        self.refresh = usual.map(|usual| ((usual + SECOND / 2) / SECOND * SECOND).max(SECOND));
        let refresh = self.refresh.unwrap_or(10 * SECOND);
        for poll in polls {
            poll.previous_at = self.last_at.replace(poll.at).filter(|last| poll.at - last <= stale_after(refresh, 0));
        }
        refresh
    }
}
