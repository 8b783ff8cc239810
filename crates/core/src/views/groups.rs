use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use tidemark_types::{GroupSummary, Groups, GroupsQuery, ListedGroup, Name, Sort, StatusCount};

use super::{Needle, page};

/// A group with the name of its cluster.
pub type Candidate<'a> = (&'a Name, &'a GroupSummary);

pub fn list_groups(mut groups: Vec<Candidate<'_>>, query: &GroupsQuery) -> Groups {
    let needle = Needle::new(query.q.as_deref());
    let chosen: BTreeSet<&str> = query.group.iter().map(String::as_str).collect();
    groups.retain(|(_, group)| chosen.is_empty() || chosen.contains(&*group.name));
    let missing = chosen.iter().filter(|name| groups.iter().all(|(_, group)| *group.name != ***name));
    let missing = missing.map(|name| (*name).to_owned()).collect();
    groups.retain(|(_, group)| is_in_scope(group, query, &needle));
    let counts = count_statuses(groups.iter().map(|(_, group)| *group));
    let dormant = groups.iter().filter(|(_, group)| group.dormant).count() as u32;
    groups.retain(|(_, group)| match query.status {
        _ if query.dormant => group.dormant,
        Some(status) => group.status == status && !group.dormant,
        None => true,
    });
    groups.sort_by(|one, other| compare(one.1, other.1, query));
    let total = groups.len() as u32;
    let listed = page(groups, query.offset, query.limit).map(|(cluster, summary)| ListedGroup {
        cluster: cluster.clone(),
        summary: summary.clone(),
        trend: Vec::new(),
    });
    Groups { groups: listed.collect(), total, counts, dormant, missing }
}

fn is_in_scope(group: &GroupSummary, query: &GroupsQuery, needle: &Needle) -> bool {
    query.team.as_deref().is_none_or(|team| group.team.as_deref() == Some(team))
        && !(query.no_team && group.team.is_some())
        && query.coordinator.is_none_or(|broker| group.coordinator == Some(broker))
        && (needle.is_in(&group.name) || group.topics.iter().any(|topic| needle.is_in(topic)))
}

/// Worst first. Dormant groups are left out.
pub fn count_statuses<'a>(groups: impl Iterator<Item = &'a GroupSummary>) -> Vec<StatusCount> {
    let mut counts = BTreeMap::new();
    groups.filter(|group| !group.dormant).for_each(|group| *counts.entry(group.status).or_default() += 1);
    counts.into_iter().map(|(status, count)| StatusCount { status, count }).collect()
}

/// The candidates come in order of name, and the sort is stable.
fn compare(one: &GroupSummary, other: &GroupSummary, query: &GroupsQuery) -> Ordering {
    let directed = |order: Ordering| if query.reverse { order.reverse() } else { order };
    let highest_first =
        |one: Option<i64>, other: Option<i64>| one.is_none().cmp(&other.is_none()).then(directed(other.cmp(&one)));
    // Among healthy groups the time lag is noise, and sorting by it would shuffle them at every poll.
    let severity =
        |group: &GroupSummary| (group.status, Reverse(group.totals.time_lag_ms.filter(|_| group.status.is_trouble())));
    match query.sort {
        Sort::Status => one.dormant.cmp(&other.dormant).then(directed(severity(one).cmp(&severity(other)))),
        Sort::Name => directed(one.name.cmp(&other.name)),
        Sort::Lag => highest_first(one.totals.lag, other.totals.lag),
        Sort::TimeLag => highest_first(one.totals.time_lag_ms, other.totals.time_lag_ms),
    }
}
