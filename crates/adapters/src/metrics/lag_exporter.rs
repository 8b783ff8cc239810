//! The series of seglo/kafka-lag-exporter 0.8. As in that exporter, a partition with no commit is NaN.

use std::collections::BTreeSet;

use tidemark_core::{LogOffsets, PackedGroup, Snapshot};
use tidemark_types::{Partition, Status};

use super::Family;
use super::Source::{Cluster, Group, Health};
use super::writer::{SampleValue, SeriesWriter, seconds};

const LOG: &[&str] = &["topic", "partition"];
const PARTITION: &[&str] = &["group", "topic", "partition", "member_host", "consumer_id", "client_id"];
const UNKNOWN_OWNER: &str = "unknown";

/// Writes a series for each partition that at least one group reads.
fn add_logs(snapshot: &Snapshot, writer: &mut SeriesWriter, figure: fn(&LogOffsets) -> Option<i64>) {
    let partitions = snapshot.observation.groups.values().flat_map(|group| group.partitions());
    for (topic, number) in partitions.map(|(topic, partition)| (topic, partition.partition)).collect::<BTreeSet<_>>() {
        let log = snapshot.observation.partition(topic, number).and_then(|partition| partition.log.as_ref().ok());
        writer.add(&[topic, &number.to_string()], log.and_then(figure));
    }
}

fn add_partitions(group: &PackedGroup, writer: &mut SeriesWriter, figure: fn(&Partition) -> Option<SampleValue>) {
    for partition in group.partitions() {
        let owner = partition.owner.as_deref();
        let [host, member, client] = owner
            .map_or([UNKNOWN_OWNER; 3], |owner| [&owner.host, &owner.member_id, &owner.client_id].map(|text| &**text));
        let figure = if partition.committed.is_some() { figure(&partition) } else { Some(f64::NAN.into()) };
        let mut digits = itoa::Buffer::new();
        writer.add(
            &[&group.summary.name, &partition.topic, digits.format(partition.partition), host, member, client],
            figure,
        );
    }
}

fn highest_lag(group: &PackedGroup) -> Option<i64> {
    let counted = group.partitions().filter(|partition| partition.status != Status::Abandoned);
    group.summary.totals.if_complete().and(counted.filter_map(|partition| partition.lag).max())
}

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    Family::gauge("kafka_partition_latest_offset", LOG, "The high watermark.",
        Cluster(|snapshot, writer| add_logs(snapshot, writer, |log| Some(log.end)))),
    Family::gauge("kafka_partition_earliest_offset", LOG, "The oldest retained offset.",
        Cluster(|snapshot, writer| add_logs(snapshot, writer, |log| log.start))),
    Family::gauge("kafka_consumergroup_group_offset", PARTITION, "The commit.",
        Group(|group, writer| add_partitions(group, writer, |partition| Some(partition.committed?.into())))),
    Family::gauge("kafka_consumergroup_group_lag", PARTITION, "Offsets between the commit and the end.",
        Group(|group, writer| add_partitions(group, writer, |partition| Some(partition.lag?.into())))),
    Family::gauge("kafka_consumergroup_group_lag_seconds", PARTITION, "How long the oldest unread record has waited.",
        Group(|group, writer| add_partitions(group, writer, |partition| Some(seconds(partition.time_lag_ms?).into())))),
    Family::gauge("kafka_consumergroup_group_max_lag", &["group"], "The highest lag of a partition.",
        Group(|group, writer| writer.add(&[&group.summary.name], highest_lag(group)))),
    Family::gauge("kafka_consumergroup_group_max_lag_seconds", &["group"], "The highest time lag of a partition.",
        Group(|group, writer| writer.add_group(group, |totals| totals.time_lag_ms.map(seconds)))),
    Family::gauge("kafka_consumergroup_group_sum_lag", &["group"], "The sum of the lags.",
        Group(|group, writer| writer.add_group(group, |totals| totals.lag))),
    Family::gauge("kafka_consumergroup_group_topic_sum_lag", &["group", "topic"], "The sum of the lags in one topic.",
        Group(|group, writer| writer.add_topics(group, |totals| totals.lag))),
    Family::gauge("kafka_consumergroup_poll_time_ms", &[], "How long the last poll took.",
        Health(|view, writer| writer.add(&[], view.health.last_poll.as_ref().map(|poll| poll.duration_ms)))),
];
