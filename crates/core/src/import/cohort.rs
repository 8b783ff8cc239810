//! Finds the groups that can share their times and ends without a sample changing.

use std::collections::{BTreeMap, HashMap};

use super::Member;

/// Its members have passes at the same times, and saw the same ends.
pub struct Cohort(pub(super) Vec<Member>);

impl Cohort {
    pub fn samples(&self) -> usize {
        self.0.iter().flat_map(|member| &member.passes).map(|pass| pass.readings.len()).sum()
    }
}

pub(super) fn form(members: impl Iterator<Item = Member>) -> Vec<Cohort> {
    let mut by_times = BTreeMap::<Vec<_>, Vec<Member>>::new();
    for member in members {
        by_times.entry(member.passes.iter().map(|pass| (pass.at, pass.follows)).collect()).or_default().push(member);
    }
    let cohorts = by_times.into_iter().flat_map(|(times, members)| {
        match members.len() == 1 || (0..times.len()).all(|index| agree_on_ends(&members, index)) {
            true => vec![Cohort(members)],
            false => members.into_iter().map(|member| Cohort(vec![member])).collect(),
        }
    });
    cohorts.collect()
}

fn agree_on_ends(members: &[Member], pass: usize) -> bool {
    let mut ends = HashMap::new();
    let mut readings = members.iter().flat_map(|member| &member.passes[pass].readings);
    readings.all(|reading| *ends.entry((&reading.topic, reading.partition)).or_insert(reading.end) == reading.end)
}
