//! The detail of one group: filters, sorts and paginates its partitions and members.

use std::cmp::Reverse;

use tidemark_types::{Group, GroupDetail, GroupQuery, Member, Name, Owner, Partition, Status};

use super::{SearchText, paginate};

const MAX_WORST_PARTITIONS: usize = 3;

pub fn group_detail(cluster: Name, mut group: Group, query: &GroupQuery) -> GroupDetail {
    let mut worst: Vec<_> = group.partitions.iter().filter(|partition| partition.status.is_trouble()).collect();
    worst.sort_by_key(|partition| (partition.status, Reverse(partition.time_lag_ms)));
    let worst = worst.into_iter().take(MAX_WORST_PARTITIONS).cloned().collect();

    let search = SearchText::new(query.q.as_deref());
    let number = query.q.as_deref().and_then(|text| text.trim().parse::<i32>().ok());
    group.partitions.retain(|partition| {
        number.map_or_else(|| partition_matches(partition, &search), |number| partition.partition == number)
    });
    if query.by_member {
        group.partitions.sort_by_cached_key(|partition| (partition.owner.is_none(), partition.owner.clone()));
    }
    if query.limit.is_some() {
        group.partitions.sort_by_key(|partition| partition.status == Status::Abandoned);
        group.members.sort_by_key(|member| member.partitions > Some(0));
    }
    let total = group.partitions.len() as u32;
    group.partitions = paginate(group.partitions, query.offset, query.limit).collect();
    let members = group
        .members
        .into_iter()
        .filter(|Member { identity, .. }| number.is_some() || owner_matches(identity, &search));
    group.members = paginate(members, 0, query.limit).collect();
    GroupDetail { cluster, group, total, worst }
}

fn partition_matches(partition: &Partition, search: &SearchText) -> bool {
    search.matches(&partition.topic)
        || search.matches(&partition.status.label())
        || partition.owner.as_deref().is_some_and(|owner| owner_matches(owner, search))
}

fn owner_matches(owner: &Owner, search: &SearchText) -> bool {
    [&owner.member_id, &owner.client_id, &owner.host].into_iter().any(|name| search.matches(name))
}
