//! Writes the reason for a verdict. A reason states only what was observed.

use std::borrow::Cow;

use tidemark_types::formatting::{format_count, format_exact, format_rough_duration};
use tidemark_types::{Certainty, Group, Millis, Partition, Status, Totals};

use super::causes;
use super::context::{GroupReasonContext, PollContext};
use super::rebalances;
use super::totals::totals;

const MANY_REBALANCES: usize = 3;
const TOO_SOON: &str = "records are waiting, but not yet for long";

/// The part of a `PollContext` that a partition's reason needs. It can also be built for a stored poll.
pub struct PartitionReasonContext {
    pub now: Millis,
    pub max_poll_gap: Millis,
    pub allowed_lag: i64,
}

impl From<&PollContext> for PartitionReasonContext {
    fn from(&PollContext { now, max_poll_gap, allowed_lag, .. }: &PollContext) -> Self {
        Self { now, max_poll_gap, allowed_lag }
    }
}

pub fn partition_reason(partition: &Partition, context: &PartitionReasonContext) -> Cow<'static, str> {
    match partition.status {
        Status::Ok => healthy_partition_reason(partition, context).into(),
        Status::Abandoned => "no member reads this topic, and none was ever seen to".into(),
        _ => describe_trouble(&[partition], context.now).into(),
    }
}

fn healthy_partition_reason(partition: &Partition, context: &PartitionReasonContext) -> &'static str {
    match (partition.lag, partition.backlog) {
        (None, _) => "no commit yet",
        (Some(0), _) => "caught up",
        (_, Some(0)) => "caught up: nothing readable is left",
        (_, Some(backlog)) if backlog <= context.allowed_lag => "within its allowed lag",
        _ if is_waiting(partition, context) => TOO_SOON,
        _ => "keeping up",
    }
}

/// Whether a healthy partition has a backlog that is not yet known to be normal flow.
fn is_waiting(partition: &Partition, context: &PartitionReasonContext) -> bool {
    let has_waited = partition.waiting_since.is_some_and(|since| context.now - since > context.max_poll_gap);
    let is_unmeasured = partition.time_lag_certainty > Some(Certainty::Measured);
    partition.backlog > Some(context.allowed_lag) && (has_waited || is_unmeasured)
}

pub fn group_reason(group: &Group, context: &GroupReasonContext<'_>) -> String {
    let summary = &group.summary;
    let poll = &context.poll;
    let worst: Vec<_> = group.partitions.iter().filter(|partition| partition.status == summary.status).collect();
    let mut clauses = match summary.status {
        Status::Ok => vec![healthy_group_reason(group, &worst, &poll.into(), poll.recovering)],
        _ => vec![describe_worst_partitions(&worst, summary.totals.partition_count, poll.now)],
    };
    clauses.extend(causes::find_causes(group, &worst, context));
    if context.recent_rebalances >= MANY_REBALANCES {
        let window = format_rough_duration(rebalances::WINDOW);
        clauses.push(format!("it has rebalanced {} times in the last {window}", context.recent_rebalances));
    }
    if summary.status != Status::Unknown && summary.totals.unknown_partitions > 0 {
        let Totals { unknown_partitions, partition_count, .. } = summary.totals;
        clauses.push(format!("{unknown_partitions} of {partition_count} partitions unknown"));
    }
    clauses.extend(describe_idle_members(group, poll));
    clauses.join("; ")
}

fn healthy_group_reason(
    group: &Group,
    healthy: &[&Partition],
    context: &PartitionReasonContext,
    recovering: bool,
) -> String {
    match &*group.protocol_type {
        "" | "consumer" | "streams" | "share" => {}
        other if healthy.is_empty() => return format!("coordinates `{other}` clients, and commits no offsets"),
        _ => {}
    }
    match healthy {
        [] if !group.partitions.is_empty() => "reads none of the topics that it has commits for",
        _ if group.summary.totals.lag.is_none() => "has no commits",
        _ if healthy.iter().any(|partition| is_waiting(partition, context)) => {
            if recovering {
                "records are waiting, but it has only just come back into view"
            } else {
                TOO_SOON
            }
        }
        _ => "keeping up",
    }
    .to_owned()
}

fn describe_idle_members(group: &Group, context: &PollContext) -> Option<String> {
    let idle = group.members.iter().filter(|member| member.partitions == 0).count();
    let verb = if idle == 1 { "holds" } else { "hold" };
    (idle > 0 && !context.rebalancing && !group.partitions.is_empty())
        .then(|| format!("{} {verb} no partition", format_count(idle, "member")))
}

fn describe_worst_partitions(worst: &[&Partition], total: u32, now: Millis) -> String {
    let place = match worst {
        [only] => format!("partition {} of {}", only.partition, only.topic),
        [first, .., last] if first.topic == last.topic => {
            format!("{} of {}", describe_share(worst.len(), total), first.topic)
        }
        _ => describe_share(worst.len(), total),
    };
    format!("{place} {}", describe_trouble(worst, now))
}

fn describe_share(affected: usize, total: u32) -> String {
    match affected {
        _ if affected != total as usize => format!("{affected} partitions"),
        2 => "both partitions".to_owned(),
        _ => format!("all {affected} partitions"),
    }
}

/// Says what is wrong with partitions that have the same status. The text follows their names in a sentence.
fn describe_trouble(partitions: &[&Partition], now: Millis) -> String {
    let Some(first) = partitions.first() else { return String::new() };
    let (has, is) = if partitions.len() == 1 { ("has", "is") } else { ("have", "are") };
    let sums = totals(partitions.iter().copied());
    let latest_wait = partitions.iter().filter_map(|partition| partition.waiting_since).max();
    let waited = format_rough_duration(now - latest_wait.unwrap_or(now));
    let behind = || describe_time_lag(&sums, partitions.len());
    match first.status {
        Status::LosingData => {
            format!("lost {} to retention, unread", format_count(sums.expired.unwrap_or(0), "offset"))
        }
        Status::Stalled if sums.lag.is_none() => format!("{has} had no commit, with records waiting for {waited}"),
        Status::Stalled => format!("{has} not moved for {waited}"),
        Status::Stopped => format!("{has} no owner, and {has} not moved for {waited}"),
        Status::Blocked => format!("{is} held back by an open transaction"),
        Status::Ahead => {
            let excess = sums.committed.unwrap_or(0).saturating_sub(sums.end.unwrap_or(0));
            format!("{is} committed past the end, by {}", format_exact(excess))
        }
        Status::FallingBehind => format!("{is} {} and losing ground", behind()),
        Status::CatchingUp => match sums.rates.catch_up_ms {
            Some(remaining) => {
                format!("{is} {}, and at this pace will catch up in {}", behind(), format_rough_duration(remaining))
            }
            None => format!("{is} {} and gaining ground", behind()),
        },
        Status::Behind => format!("{is} {}", behind()),
        Status::Unknown | Status::Ok | Status::Abandoned => {
            format!("cannot be read: {}", first.error.as_deref().unwrap_or("no current reading"))
        }
    }
}

fn describe_time_lag(sums: &Totals, partitions: usize) -> String {
    let qualifier = match sums.time_lag_certainty {
        Some(Certainty::LowerBound) => "at least ",
        Some(Certainty::Estimate) => "about ",
        _ if partitions > 1 => "up to ",
        _ => "",
    };
    format!("{qualifier}{} behind", format_rough_duration(sums.time_lag_ms.unwrap_or(0)))
}
