//! Tidemark's own metrics.

use tidemark_types::{Certainty, Status};

use super::Family;
use super::Source::{AnyGroup, Group, Health, Process, Topic};
use super::lines::seconds;

const GROUP: &[&str] = &["group"];
const TOPIC: &[&str] = &["group", "topic"];
const PARTITION: &[&str] = &["group", "topic", "partition"];

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    Family::gauge("tidemark_build_info", &["version"], "Always 1.",
        Process(|scrape, lines| lines.add(&[scrape.version], Some(true)))),
    Family::gauge("tidemark_alerts_firing", &[], "Alerts that are firing and not silenced.",
        Process(|scrape, lines| lines.add(&[], Some(scrape.firing_alerts as i64)))),
    Family::counter("tidemark_task_restarts_total", &["task"], "Times that a background task was restarted after a panic.", Process(|scrape, lines| {
        for (task, restarts) in &scrape.task_restarts {
            lines.add(&[task], Some(*restarts as i64));
        }
    })),
    Family::gauge("tidemark_cluster_up", &[], "1 while the cluster's figures are current. At 0 its groups have no series.",
        Health(|view, lines| lines.add(&[], Some(!view.health.stale)))),
    Family::gauge("tidemark_cluster_read_timestamp_seconds", &[], "When the last good poll read the cluster.",
        Health(|view, lines| lines.add(&[], view.health.as_of.map(seconds)))),
    Family::gauge("tidemark_poll_duration_seconds", &[], "How long the last poll took.",
        Health(|view, lines| lines.add(&[], view.health.last_poll.as_ref().map(|poll| seconds(poll.duration_ms))))),
    Family::counter("tidemark_polls_total", &[], "Polls that have ended, well or not.",
        Health(|view, lines| lines.add(&[], Some(view.health.counts.polls as i64)))),
    Family::counter("tidemark_poll_failures_total", &[], "Polls that read nothing.",
        Health(|view, lines| lines.add(&[], Some(view.health.counts.failures as i64)))),
    Family::counter("tidemark_poll_overruns_total", &[], "Polls that took longer than the refresh period.",
        Health(|view, lines| lines.add(&[], Some(view.health.counts.overruns as i64)))),
    Family::gauge("tidemark_store_up", &[], "1 while history is being written.",
        Health(|view, lines| lines.add(&[], Some(view.health.saved && view.health.store_error.is_none())))),
    Family::counter("tidemark_skipped_records_total", &[], "Records of Kafka's internal topics that could not be decoded.",
        Health(|view, lines| lines.add(&[], Some(view.health.skipped_records as i64)))),
    Family::gauge("tidemark_group_info", &["group", "type", "team"], "Always 1.", AnyGroup(|group, lines| {
        let summary = &group.summary;
        lines.add(&[&summary.name, summary.kind.label(), summary.team.as_deref().unwrap_or_default()], Some(true));
    })),
    Family::gauge("tidemark_group_status", &["group", "status"], "1 for the status that the group has.",
        AnyGroup(|group, lines| lines.add(&[&group.summary.name, group.summary.status.key()], Some(true)))),
    Family::gauge("tidemark_group_troubled", GROUP, "1 if the status is worse than ok and the group is not dormant.", Group(|group, lines| {
        let summary = &group.summary;
        lines.add(&[&summary.name], (summary.status != Status::Unknown).then_some(summary.is_troubled()));
    })),
    Family::gauge("tidemark_group_dormant", GROUP, "1 if the group has long shown no sign of life.",
        Group(|group, lines| lines.add(&[&group.summary.name], Some(group.summary.dormant)))),
    Family::gauge("tidemark_group_members", GROUP, "Members of the group.",
        Group(|group, lines| lines.add(&[&group.summary.name], group.summary.member_count.map(i64::from)))),
    Family::gauge("tidemark_group_unknown_partitions", GROUP, "Partitions that cannot be read. Above 0, the group's sums have no series.",
        Group(|group, lines| lines.add(&[&group.summary.name], Some(i64::from(group.summary.totals.unknown_partitions))))),
    Family::gauge("tidemark_group_lag", GROUP, "Offsets between the commits and the ends.",
        Group(|group, lines| lines.add_group(group, |totals| totals.lag))),
    Family::gauge("tidemark_group_backlog_records", GROUP, "Records that the group could still read, or an upper bound.",
        Group(|group, lines| lines.add_group(group, |totals| totals.backlog))),
    Family::gauge("tidemark_group_expired_offsets", GROUP, "Offsets that were removed before the group read them.",
        Group(|group, lines| lines.add_group(group, |totals| totals.expired))),
    Family::gauge("tidemark_group_time_lag_seconds", GROUP, "How long the oldest unread record has waited.",
        Group(|group, lines| lines.add_group(group, |totals| totals.time_lag_ms.map(seconds)))),
    Family::gauge("tidemark_group_time_lag_measured", GROUP, "0 if the time lag is an estimate or a lower bound.",
        Group(|group, lines| lines.add_group(group, |totals| Some(totals.time_lag_certainty? == Certainty::Measured)))),
    Family::gauge("tidemark_group_produced_per_second", GROUP, "Offsets written a second to the group's partitions.",
        Group(|group, lines| lines.add_group(group, |totals| totals.pace.produce_rate))),
    Family::gauge("tidemark_group_consumed_per_second", GROUP, "Offsets committed a second.",
        Group(|group, lines| lines.add_group(group, |totals| totals.pace.consume_rate))),
    Family::gauge("tidemark_group_data_loss_in_seconds", GROUP, "Time until retention overtakes the group, while it gains on it.",
        Group(|group, lines| lines.add_group(group, |totals| totals.pace.data_loss_in_ms.map(seconds)))),
    Family::gauge("tidemark_group_topic_lag", TOPIC, "The group's lag in one topic, abandoned topics included.",
        Group(|group, lines| lines.add_topics(group, |totals| totals.lag))),
    Family::gauge("tidemark_group_topic_time_lag_seconds", TOPIC, "The group's time lag in one topic.",
        Group(|group, lines| lines.add_topics(group, |totals| totals.time_lag_ms.map(seconds)))),
];

#[rustfmt::skip]
pub static BY_PARTITION: &[Family] = &[
    Family::gauge("tidemark_partition_lag", PARTITION, "Offsets between the commit and the end.",
        Group(|group, lines| lines.add_partitions(group, |partition| partition.lag))),
    Family::gauge("tidemark_partition_time_lag_seconds", PARTITION, "How long the oldest unread record has waited.",
        Group(|group, lines| lines.add_partitions(group, |partition| partition.time_lag_ms.map(seconds)))),
    Family::gauge("tidemark_partition_end_offset", &["topic", "partition"], "The high watermark.",
        Topic(|name, topic, lines| lines.add_logs(name, topic, |partition| Some(partition.log.as_ref().ok()?.end)))),
];
