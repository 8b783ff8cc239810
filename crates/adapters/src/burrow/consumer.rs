//! A group's detail and status.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidemark_types::{BurrowStatus, Group, Partition, SECOND, Status};

use super::{group_status, partition_status};
use crate::window::{Sighting, Windows};

/// A partition's place in its array is its number, so a wild one must not make the array huge.
const MOST_PARTITIONS: i32 = 1_000_000;

fn commit(seen: &Sighting) -> Value {
    json!({"offset": seen.offset, "timestamp": seen.committed_at, "observedAt": seen.observed_at / SECOND * SECOND, "lag": seen.lag})
}

fn owner(partition: Option<&Partition>) -> (&str, &str) {
    partition.and_then(|partition| partition.owner.as_deref()).map_or(("", ""), |owner| (&owner.host, &owner.client_id))
}

/// As in Burrow, a partition with no commit adds nothing to the lag; one that cannot be read has none.
fn current_lag(partition: Option<&Partition>) -> Option<i64> {
    partition.filter(|partition| partition.committed.is_some()).map_or(Some(0), |partition| partition.lag)
}

pub fn detail(group: &Group, windows: &Windows) -> Value {
    let slot = |partition: Option<&Partition>| {
        let offsets = partition.map(|partition| {
            let seen = windows.of(partition);
            Vec::from_iter(std::iter::repeat_n(Value::Null, Windows::SIZE - seen.len()).chain(seen.iter().map(commit)))
        });
        let (host, client) = owner(partition);
        json!({"offsets": offsets.unwrap_or_default(), "owner": host, "client_id": client, "current-lag": current_lag(partition)})
    };
    let mut topics = BTreeMap::<_, Vec<Value>>::new();
    for partition in group.partitions.iter().filter(|partition| partition.partition < MOST_PARTITIONS) {
        let slots = topics.entry(&partition.topic).or_default();
        slots.resize_with(partition.partition as usize, || slot(None));
        slots.push(slot(Some(partition)));
    }
    json!(topics)
}

fn part(partition: &Partition, windows: &Windows) -> Value {
    let (seen, (host, client)) = (windows.of(partition), owner(Some(partition)));
    json!({
        "topic": partition.topic, "partition": partition.partition, "owner": host, "client_id": client,
        "status": partition_status(partition), "start": seen.first().map(commit), "end": seen.last().map(commit),
        "current_lag": current_lag(Some(partition)), "complete": share(seen.len(), Windows::SIZE),
    })
}

/// A whole number has no point, as Go writes it.
fn share(some: usize, of: usize) -> Value {
    match some {
        0 => json!(0),
        _ if some == of => json!(1),
        _ => json!((some as f64 / of as f64 * 1e7).round() / 1e7),
    }
}

/// Abandoned partitions are left out, as they are of the group's totals.
pub fn standing(cluster: &str, group: &Group, windows: &Windows, with_healthy: bool) -> Value {
    let counted: Vec<_> = group.partitions.iter().filter(|partition| partition.status != Status::Abandoned).collect();
    let shown = counted.iter().filter(|partition| with_healthy || partition_status(partition) != BurrowStatus::Ok);
    let is_full = |partition: &&&Partition| partition.lag.is_some() && windows.of(partition).len() == Windows::SIZE;
    json!({
        "cluster": cluster, "group": group.summary.name, "status": group_status(&group.summary),
        "complete": share(counted.iter().filter(is_full).count(), counted.len()),
        "partitions": Vec::from_iter(shown.map(|partition| part(partition, windows))),
        "partition_count": counted.len(),
        "maxlag": counted.iter().rev().max_by_key(|partition| partition.lag).map(|partition| part(partition, windows)),
        "totallag": group.summary.totals.lag.or((group.summary.totals.unknown_partitions == 0).then_some(0)),
    })
}

pub fn missing(cluster: &str, group: &str) -> Value {
    json!({
        "cluster": cluster, "group": group, "status": BurrowStatus::NotFound, "complete": 1, "partitions": [],
        "partition_count": 0, "maxlag": null, "totallag": 0,
    })
}
