//! KafkaOffsetMonitor's JSON, its printed table and its Graphite plugin's lines.

pub mod graphite;
mod json;
pub mod print;

use std::sync::Arc;

use tidemark_core::import::NO_OWNER;
use tidemark_core::{PackedGroup, Snapshot, qualified_name};
use tidemark_types::{Group, GroupType, Owner, Partition};

pub use self::json::*;

/// A name that is in several places means the group of `--offsetStorage`, as it did.
pub fn find_group<'a>(snapshot: &'a Snapshot, name: &str, storage: Option<GroupType>) -> Option<&'a Arc<PackedGroup>> {
    let preferred = storage.and_then(|kind| snapshot.groups.get(qualified_name(name, kind).as_str()));
    preferred.or_else(|| snapshot.groups.get(name))
}

/// The groups under the names that `find_group` knows them by.
pub fn groups_by_name(
    snapshot: &Snapshot,
    storage: Option<GroupType>,
) -> impl Iterator<Item = (String, &Arc<PackedGroup>)> {
    snapshot.groups.iter().map(move |(name, group)| {
        let kind = group.summary.kind;
        let name = match name.strip_suffix(&qualified_name("", kind)).filter(|_| Some(kind) == storage) {
            Some(plain) => plain.to_owned(),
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

/// A partition that has a commit and an end. No other is shown.
struct Row<'a> {
    partition: &'a Partition,
    offset: i64,
    /// Clients subtract the offset from it, so it is what gives them the right lag: the end, unless the commit is
    /// past that, or a share group has finished records beyond its commit.
    log_size: i64,
    lag: i64,
}

fn rows(group: &Group) -> impl Iterator<Item = Row<'_>> {
    group.partitions.iter().filter_map(|partition| {
        let (offset, lag) = (partition.committed?, partition.lag?);
        Some(Row { partition, offset, log_size: offset.saturating_add(lag), lag })
    })
}
