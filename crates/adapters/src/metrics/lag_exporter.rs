//! The series of seglo/kafka-lag-exporter 0.8. As there, a partition with no commit is NaN.

use std::collections::BTreeSet;

use tidemark_core::{Log, PackedGroup, Snapshot};
use tidemark_types::{Partition, Status};

use super::Family;
use super::Source::{Cluster, Group, Health};
use super::lines::{Figure, Lines, seconds};

const LOG: &[&str] = &["topic", "partition"];
const PARTITION: &[&str] = &["group", "topic", "partition", "member_host", "consumer_id", "client_id"];
const NOBODY: &str = "unknown";

/// Only of the partitions that some group reads.
fn add_logs(snapshot: &Snapshot, lines: &mut Lines, figure: fn(&Log) -> Option<i64>) {
    let partitions = snapshot.observation.groups.values().flat_map(|reading| reading.cursors());
    for (topic, number) in partitions.map(|(topic, cursor)| (topic, cursor.partition)).collect::<BTreeSet<_>>() {
        let log = snapshot.observation.partition(topic, number).and_then(|partition| partition.log.as_ref().ok());
        lines.add(&[topic, &number.to_string()], log.and_then(figure));
    }
}

fn add_partitions(group: &PackedGroup, lines: &mut Lines, figure: fn(&Partition) -> Option<Figure>) {
    for partition in group.partitions() {
        let owner = partition.owner.as_deref();
        let [host, member, client] =
            owner.map_or([NOBODY; 3], |owner| [&owner.host, &owner.member_id, &owner.client_id].map(|text| &**text));
        let figure = if partition.committed.is_some() { figure(&partition) } else { Some(f64::NAN.into()) };
        let mut digits = itoa::Buffer::new();
        lines.add(
            &[&group.summary.name, &partition.topic, digits.format(partition.partition), host, member, client],
            figure,
        );
    }
}

fn highest_lag(group: &PackedGroup) -> Option<i64> {
    let counted = group.partitions().filter(|partition| partition.status != Status::Abandoned);
    group.summary.totals.whole().and(counted.filter_map(|partition| partition.lag).max())
}

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    Family::gauge("kafka_partition_latest_offset", LOG, "The high watermark.",
        Cluster(|snapshot, lines| add_logs(snapshot, lines, |log| Some(log.end)))),
    Family::gauge("kafka_partition_earliest_offset", LOG, "The oldest retained offset.",
        Cluster(|snapshot, lines| add_logs(snapshot, lines, |log| log.start))),
    Family::gauge("kafka_consumergroup_group_offset", PARTITION, "The commit.",
        Group(|group, lines| add_partitions(group, lines, |partition| Some(partition.committed?.into())))),
    Family::gauge("kafka_consumergroup_group_lag", PARTITION, "Offsets between the commit and the end.",
        Group(|group, lines| add_partitions(group, lines, |partition| Some(partition.lag?.into())))),
    Family::gauge("kafka_consumergroup_group_lag_seconds", PARTITION, "How long the oldest unread record has waited.",
        Group(|group, lines| add_partitions(group, lines, |partition| Some(seconds(partition.time_lag_ms?).into())))),
    Family::gauge("kafka_consumergroup_group_max_lag", &["group"], "The highest lag of a partition.",
        Group(|group, lines| lines.add(&[&group.summary.name], highest_lag(group)))),
    Family::gauge("kafka_consumergroup_group_max_lag_seconds", &["group"], "The highest time lag of a partition.",
        Group(|group, lines| lines.add_group(group, |totals| totals.time_lag_ms.map(seconds)))),
    Family::gauge("kafka_consumergroup_group_sum_lag", &["group"], "The sum of the lags.",
        Group(|group, lines| lines.add_group(group, |totals| totals.lag))),
    Family::gauge("kafka_consumergroup_group_topic_sum_lag", &["group", "topic"], "The sum of the lags in one topic.",
        Group(|group, lines| lines.add_topics(group, |totals| totals.lag))),
    Family::gauge("kafka_consumergroup_poll_time_ms", &[], "How long the last poll took.",
        Health(|view, lines| lines.add(&[], view.health.last_poll.as_ref().map(|poll| poll.duration_ms)))),
];
