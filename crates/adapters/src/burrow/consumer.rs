//! Burrow's consumer detail and consumer status for one group.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidemark_types::{BurrowStatus, Group, Partition, SECOND, Status};

use super::{group_status, partition_status};
use crate::window::{CommitSample, CommitWindows};

/// The response has an array that is indexed by partition number. This limit keeps a bad number from making it huge.
const MAX_PARTITIONS: i32 = 1_000_000;

fn commit_json(sample: &CommitSample) -> Value {
    json!({
        "offset": sample.offset, "timestamp": sample.committed_at,
        "observedAt": sample.observed_at / SECOND * SECOND, "lag": sample.lag,
    })
}

fn owner_host_and_client(partition: Option<&Partition>) -> (&str, &str) {
    partition.and_then(|partition| partition.owner.as_deref()).map_or(("", ""), |owner| (&owner.host, &owner.client_id))
}

/// As in Burrow, a partition with no commit has a lag of 0. A partition that cannot be read has no lag.
fn current_lag(partition: Option<&Partition>) -> Option<i64> {
    partition.filter(|partition| partition.committed.is_some()).map_or(Some(0), |partition| partition.lag)
}

pub fn consumer_detail(group: &Group, windows: &CommitWindows) -> Value {
    let entry = |partition: Option<&Partition>| {
        let offsets = partition.map(|partition| {
            let commits = windows.commits(partition);
            Vec::from_iter(
                std::iter::repeat_n(Value::Null, CommitWindows::SIZE - commits.len())
                    .chain(commits.iter().map(commit_json)),
            )
        });
        let (host, client) = owner_host_and_client(partition);
        json!({"offsets": offsets.unwrap_or_default(), "owner": host, "client_id": client, "current-lag": current_lag(partition)})
    };
    let mut topics = BTreeMap::<_, Vec<Value>>::new();
    for partition in group.partitions.iter().filter(|partition| partition.partition < MAX_PARTITIONS) {
        let entries = topics.entry(&partition.topic).or_default();
        entries.resize_with(partition.partition as usize, || entry(None));
        entries.push(entry(Some(partition)));
    }
    json!(topics)
}

fn partition_json(partition: &Partition, windows: &CommitWindows) -> Value {
    let commits = windows.commits(partition);
    let (host, client) = owner_host_and_client(Some(partition));
    json!({
        "topic": partition.topic, "partition": partition.partition, "owner": host, "client_id": client,
        "status": partition_status(partition), "start": commits.first().map(commit_json), "end": commits.last().map(commit_json),
        "current_lag": current_lag(Some(partition)), "complete": fraction(commits.len(), CommitWindows::SIZE),
    })
}

/// `part / total`. A whole number is written with no decimal point, as Go writes it.
fn fraction(part: usize, total: usize) -> Value {
    match part {
        0 => json!(0),
        _ if part == total => json!(1),
        _ => json!((part as f64 / total as f64 * 1e7).round() / 1e7),
    }
}

/// The group's status. Abandoned partitions are left out, as they are in the group's totals.
pub fn consumer_status(cluster: &str, group: &Group, windows: &CommitWindows, with_healthy: bool) -> Value {
    let counted: Vec<_> = group.partitions.iter().filter(|partition| partition.status != Status::Abandoned).collect();
    let shown = counted.iter().filter(|partition| with_healthy || partition_status(partition) != BurrowStatus::Ok);
    let has_full_window =
        |partition: &&&Partition| partition.lag.is_some() && windows.commits(partition).len() == CommitWindows::SIZE;
    json!({
        "cluster": cluster, "group": group.summary.name, "status": group_status(&group.summary),
        "complete": fraction(counted.iter().filter(has_full_window).count(), counted.len()),
        "partitions": Vec::from_iter(shown.map(|partition| partition_json(partition, windows))),
        "partition_count": counted.len(),
        "maxlag": counted.iter().rev().max_by_key(|partition| partition.lag).map(|partition| partition_json(partition, windows)),
        "totallag": group.summary.totals.lag.or((group.summary.totals.unknown_partitions == 0).then_some(0)),
    })
}

/// The status of a group that does not exist.
pub fn consumer_not_found(cluster: &str, group: &str) -> Value {
    json!({
        "cluster": cluster, "group": group, "status": BurrowStatus::NotFound, "complete": 1, "partitions": [],
        "partition_count": 0, "maxlag": null, "totallag": 0,
    })
}
