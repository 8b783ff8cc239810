//! The series of Burrow 1.9.

use super::Family;
use super::Source::{Group, Topic};
use crate::burrow::{group_status, partition_status};

const GROUP: &[&str] = &["consumer_group"];
const PARTITION: &[&str] = &["consumer_group", "topic", "partition"];

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    Family::gauge("burrow_kafka_consumer_lag_total", GROUP, "The sum of the lags.",
        Group(|group, writer| writer.add_group(group, |totals| totals.lag))),
    Family::gauge("burrow_kafka_consumer_status", GROUP, "1 OK, 2 WARN, 3 ERR.",
        Group(|group, writer| writer.add(&[&group.summary.name], Some(group_status(&group.summary) as i64)))),
    Family::gauge("burrow_kafka_consumer_partition_lag", PARTITION, "Offsets between the commit and the end.",
        Group(|group, writer| writer.add_partitions(group, |partition| partition.lag))),
    Family::gauge("burrow_kafka_consumer_current_offset", PARTITION, "The commit.",
        Group(|group, writer| writer.add_partitions(group, |partition| partition.committed))),
    Family::gauge("burrow_kafka_topic_partition_status", PARTITION, "1 OK, 2 WARN, 4 STOP, 5 STALL, 6 REWIND.",
        Group(|group, writer| writer.add_partitions(group, |partition| partition.end.map(|_| partition_status(partition) as i64)))),
    Family::gauge("burrow_kafka_topic_partition_offset", &["topic", "partition"], "The high watermark.",
        Topic(|name, topic, writer| writer.add_logs(name, topic, |partition| Some(partition.log.as_ref().ok()?.end)))),
];
