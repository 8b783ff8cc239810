//! Partitions with their logs and replicas.

use leptos::prelude::*;
use tidemark_types::PartitionPlace;

use super::figures::{none, offset, rate};
use super::table::{column, row, table};
use super::{link, name, text};
use crate::address::Address;

/// With a cluster, each row also names its topic.
pub fn places(label: &'static str, partitions: &[PartitionPlace], cluster: Option<&str>) -> AnyView {
    let brokers = |class, ids: &[i32]| {
        if ids.is_empty() { none() } else { text(class, ids.iter().map(i32::to_string).collect::<Vec<_>>().join(", ")) }
    };
    let columns = cluster.map(|_| column("Topic", "lead")).into_iter().chain([
        column("Partition", if cluster.is_some() { "number" } else { "lead narrow" }),
        column("Start", "number"),
        column("End", "number"),
        column("Written", "number"),
        column("Leader", "apart"),
        column("Preferred", ""),
        column("Replicas", ""),
        column("In sync", ""),
        column("Out of sync", ""),
        column("Offline", ""),
    ]);
    let rows = partitions.iter().map(|place| {
        let topic = cluster.map(|cluster| link(Address::get().topic(cluster, &place.topic), name(&place.topic)));
        let preferred = place
            .preferred_leader
            .map_or_else(none, |id| text(if place.leader == Some(id) { "quiet" } else { "warn" }, id.to_string()));
        let cells = [
            text("", place.partition.to_string()),
            offset(place.start),
            offset(place.end),
            rate(place.produce_rate),
            place.leader.map_or_else(|| text("bad", "none"), |id| text("", id.to_string())),
            preferred,
            brokers("", &place.replicas),
            brokers("", &place.in_sync),
            brokers("warn", &place.out_of_sync),
            brokers("bad", &place.offline),
        ];
        row(place.partition, topic.into_iter().chain(cells))
    });
    table("cards", label, &columns.collect::<Vec<_>>(), rows)
}
