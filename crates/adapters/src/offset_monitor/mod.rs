//! KafkaOffsetMonitor's JSON responses, its printed table and the lines of its Graphite plugin.

pub mod graphite;
mod json;
pub mod print;

use std::sync::Arc;

use tidemark_core::import::NO_OWNER;
use tidemark_core::{PackedGroup, Snapshot, qualified_name};
use tidemark_types::{Group, GroupType, Owner, Partition};

pub use self::json::*;

/// Finds a group by name. If groups in several storages share the name, `--offsetStorage` decides, as it does in
/// KafkaOffsetMonitor.
pub fn find_group<'a>(snapshot: &'a Snapshot, name: &str, storage: Option<GroupType>) -> Option<&'a Arc<PackedGroup>> {
    let preferred = storage.and_then(|kind| snapshot.groups.get(qualified_name(name, kind).as_str()));
    preferred.or_else(|| snapshot.groups.get(name))
}

/// Every group, with the name by which `find_group` finds it.
pub fn groups_by_name(
    snapshot: &Snapshot,
    storage: Option<GroupType>,
) -> impl Iterator<Item = (String, &Arc<PackedGroup>)> {
    snapshot.groups.iter().map(move |(name, group)| {
        let kind = group.summary.kind;
        let name = match name.strip_suffix(&qualified_name("", kind)).filter(|_| Some(kind) == storage) {
            Some(unqualified) => unqualified.to_owned(),
            None if find_group(snapshot, name, storage).is_some_and(|found| !Arc::ptr_eq(found, group)) => {
                qualified_name(name, kind)
            }
            None => name.to_string(),
        };
        (name, group)
    })
}

fn owner_text(kind: GroupType, owner: Option<&Owner>) -> Option<String> {
    match owner {
        Some(owner) => Some(format!("{}{}", owner.client_id, owner.host)),
        None => (kind != GroupType::Zookeeper).then(|| NO_OWNER.to_owned()),
    }
}

/// A partition that has a commit and an end offset. Other partitions are not shown.
struct Row<'a> {
    partition: &'a Partition,
    offset: i64,
    /// The offset plus the lag, because clients compute the lag as `logSize - offset`. This equals the end offset,
    /// unless the commit is past the end, or a share group has finished records after its commit.
    log_size: i64,
    lag: i64,
}

fn rows(group: &Group) -> impl Iterator<Item = Row<'_>> {
    group.partitions.iter().filter_map(|partition| {
        let offset = partition.committed?;
        let lag = partition.lag?;
        Some(Row { partition, offset, log_size: offset.saturating_add(lag), lag })
    })
}
