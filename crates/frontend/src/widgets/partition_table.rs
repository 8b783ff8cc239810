//! A table of partitions with their offsets and replicas.

use leptos::prelude::*;
use tidemark_types::PartitionDetail;

use super::figures::{none, offset, rate};
use super::table::{column, row, table};
use super::{link, name, text};
use crate::navigator::Navigator;

/// If `cluster` is given, each row also links to its topic.
pub fn partition_table(label: &'static str, partitions: &[PartitionDetail], cluster: Option<&str>) -> AnyView {
    let brokers = |class, ids: &[i32]| {
        if ids.is_empty() { none() } else { text(class, ids.iter().map(i32::to_string).collect::<Vec<_>>().join(", ")) }
    };
    let columns = cluster.map(|_| column("Topic", "row-title")).into_iter().chain([
        column("Partition", if cluster.is_some() { "number" } else { "row-title narrow" }),
        column("Start", "number"),
        column("End", "number"),
        column("Written", "number"),
        column("Leader", "spaced"),
        column("Preferred", ""),
        column("Replicas", ""),
        column("In sync", ""),
        column("Out of sync", ""),
        column("Offline", ""),
    ]);
    let rows = partitions.iter().map(|partition| {
        let topic =
            cluster.map(|cluster| link(Navigator::get().topic_link(cluster, &partition.topic), name(&partition.topic)));
        let preferred = partition
            .preferred_leader
            .map_or_else(none, |id| text(if partition.leader == Some(id) { "muted" } else { "warn" }, id.to_string()));
        let cells = [
            text("", partition.partition.to_string()),
            offset(partition.start),
            offset(partition.end),
            rate(partition.produce_rate),
            partition.leader.map_or_else(|| text("bad", "none"), |id| text("", id.to_string())),
            preferred,
            brokers("", &partition.replicas),
            brokers("", &partition.in_sync),
            brokers("warn", &partition.out_of_sync),
            brokers("bad", &partition.offline),
        ];
        row(partition.partition, topic.into_iter().chain(cells))
    });
    table("cards", label, &columns.collect::<Vec<_>>(), rows)
}
