//! Finds the groups whose polls can be stored together without changing any sample.

use std::collections::{BTreeMap, HashMap};

use super::GroupPolls;

/// Groups that were polled at the same times and saw the same end offsets.
pub struct Cohort(pub(super) Vec<GroupPolls>);

impl Cohort {
    pub fn row_count(&self) -> usize {
        self.0.iter().flat_map(|group| &group.polls).map(|poll| poll.rows.len()).sum()
    }
}

pub(super) fn form_cohorts(groups: impl Iterator<Item = GroupPolls>) -> Vec<Cohort> {
    let mut by_times = BTreeMap::<Vec<_>, Vec<GroupPolls>>::new();
    for group in groups {
        by_times.entry(group.polls.iter().map(|poll| (poll.at, poll.previous_at)).collect()).or_default().push(group);
    }
    let cohorts = by_times.into_iter().flat_map(|(times, groups)| {
        match groups.len() == 1 || (0..times.len()).all(|index| agree_on_ends(&groups, index)) {
            true => vec![Cohort(groups)],
            false => groups.into_iter().map(|group| Cohort(vec![group])).collect(),
        }
    });
    cohorts.collect()
}

fn agree_on_ends(groups: &[GroupPolls], index: usize) -> bool {
    let mut ends = HashMap::new();
    let mut rows = groups.iter().flat_map(|group| &group.polls[index].rows);
    rows.all(|row| *ends.entry((&row.topic, row.partition)).or_insert(row.end) == row.end)
}
