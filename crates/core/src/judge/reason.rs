//! Puts a verdict into words. A reason states only what was seen.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tidemark_types::words::{count, exact, rough_duration};
use tidemark_types::{Certainty, Group, Millis, Name, Partition, Status, Totals};

use super::causes;
use super::cursor::Setting;
use super::rebalances;
use super::topic::TopicMemory;
use super::totals::totals;

const MANY_REBALANCES: usize = 3;
const TOO_SOON: &str = "records are waiting, but not yet for long";

pub struct Circumstances<'a> {
    pub setting: Setting,
    pub rebalances: usize,
    pub topics: &'a BTreeMap<Name, TopicMemory>,
}

/// What it takes to put a partition's figures into words.
pub struct Wording {
    pub now: Millis,
    pub watch_limit: Millis,
    pub allowed_lag: i64,
}

impl From<&Setting> for Wording {
    fn from(&Setting { now, watch_limit, allowed_lag, .. }: &Setting) -> Self {
        Self { now, watch_limit, allowed_lag }
    }
}

pub fn partition_reason(partition: &Partition, setting: &Wording) -> Cow<'static, str> {
    match partition.status {
        Status::Ok => healthy_partition_reason(partition, setting).into(),
        Status::Abandoned => "no member reads this topic, and none was ever seen to".into(),
        _ => trouble(&[partition], setting.now).into(),
    }
}

fn healthy_partition_reason(partition: &Partition, setting: &Wording) -> &'static str {
    match (partition.lag, partition.backlog) {
        (None, _) => "no commit yet",
        (Some(0), _) => "caught up",
        (_, Some(0)) => "caught up: nothing readable is left",
        (_, Some(backlog)) if backlog <= setting.allowed_lag => "within its allowed lag",
        _ if is_waiting(partition, setting) => TOO_SOON,
        _ => "keeping up",
    }
}

/// Whether a healthy partition has a backlog that we cannot yet call the ordinary flow.
fn is_waiting(partition: &Partition, setting: &Wording) -> bool {
    let standing = partition.waiting_since.is_some_and(|since| setting.now - since > setting.watch_limit);
    let unwitnessed = partition.time_lag_certainty > Some(Certainty::Measured);
    partition.backlog > Some(setting.allowed_lag) && (standing || unwitnessed)
}

pub fn group_reason(group: &Group, circumstances: &Circumstances<'_>) -> String {
    let (summary, setting) = (&group.summary, &circumstances.setting);
    let worst: Vec<_> = group.partitions.iter().filter(|partition| partition.status == summary.status).collect();
    let mut clauses = match summary.status {
        Status::Ok => vec![healthy_group_reason(group, &worst, &setting.into(), setting.recovering)],
        _ => vec![trouble_among(&worst, summary.totals.partition_count, setting.now)],
    };
    clauses.extend(causes::of(group, &worst, circumstances));
    if circumstances.rebalances >= MANY_REBALANCES {
        let window = rough_duration(rebalances::WINDOW);
        clauses.push(format!("it has rebalanced {} times in the last {window}", circumstances.rebalances));
    }
    if summary.status != Status::Unknown && summary.totals.unknown_partitions > 0 {
        let Totals { unknown_partitions, partition_count, .. } = summary.totals;
        clauses.push(format!("{unknown_partitions} of {partition_count} partitions unknown"));
    }
    clauses.extend(idle_members(group, setting));
    clauses.join("; ")
}

fn healthy_group_reason(group: &Group, healthy: &[&Partition], setting: &Wording, recovering: bool) -> String {
    match &*group.protocol_type {
        "" | "consumer" | "streams" | "share" => {}
        other if healthy.is_empty() => return format!("coordinates `{other}` clients, and commits no offsets"),
        _ => {}
    }
    match healthy {
        [] if !group.partitions.is_empty() => "reads none of the topics that it has commits for",
        _ if group.summary.totals.lag.is_none() => "has no commits",
        _ if healthy.iter().any(|partition| is_waiting(partition, setting)) => {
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

fn idle_members(group: &Group, setting: &Setting) -> Option<String> {
    let idle = group.members.iter().filter(|member| member.partitions == 0).count();
    let verb = if idle == 1 { "holds" } else { "hold" };
    (idle > 0 && !setting.rebalancing && !group.partitions.is_empty())
        .then(|| format!("{} {verb} no partition", count(idle, "member")))
}

fn trouble_among(worst: &[&Partition], of: u32, now: Millis) -> String {
    let place = match worst {
        [one] => format!("partition {} of {}", one.partition, one.topic),
        [first, .., last] if first.topic == last.topic => format!("{} of {}", share(worst.len(), of), first.topic),
        _ => share(worst.len(), of),
    };
    format!("{place} {}", trouble(worst, now))
}

fn share(some: usize, of: u32) -> String {
    match some {
        _ if some != of as usize => format!("{some} partitions"),
        2 => "both partitions".to_owned(),
        _ => format!("all {some} partitions"),
    }
}

/// What is wrong with partitions of one status, worded to follow their names.
fn trouble(partitions: &[&Partition], now: Millis) -> String {
    let Some(first) = partitions.first() else { return String::new() };
    let (has, is) = if partitions.len() == 1 { ("has", "is") } else { ("have", "are") };
    let sums = totals(partitions.iter().copied());
    let latest_wait = partitions.iter().filter_map(|partition| partition.waiting_since).max();
    let waited = rough_duration(now - latest_wait.unwrap_or(now));
    let behind = || behind_by(&sums, partitions.len());
    match first.status {
        Status::LosingData => format!("lost {} to retention, unread", count(sums.expired.unwrap_or(0), "offset")),
        Status::Stalled if sums.lag.is_none() => format!("{has} had no commit, with records waiting for {waited}"),
        Status::Stalled => format!("{has} not moved for {waited}"),
        Status::Stopped => format!("{has} no owner, and {has} not moved for {waited}"),
        Status::Blocked => format!("{is} held back by an open transaction"),
        Status::Ahead => {
            let by = sums.committed.unwrap_or(0).saturating_sub(sums.end.unwrap_or(0));
            format!("{is} committed past the end, by {}", exact(by))
        }
        Status::FallingBehind => format!("{is} {} and losing ground", behind()),
        Status::CatchingUp => match sums.pace.catch_up_ms {
            Some(left) => format!("{is} {}, and at this pace will catch up in {}", behind(), rough_duration(left)),
            None => format!("{is} {} and gaining ground", behind()),
        },
        Status::Behind => format!("{is} {}", behind()),
        Status::Unknown | Status::Ok | Status::Abandoned => {
            format!("cannot be read: {}", first.error.as_deref().unwrap_or("no current reading"))
        }
    }
}

fn behind_by(sums: &Totals, partitions: usize) -> String {
    let hedge = match sums.time_lag_certainty {
        Some(Certainty::LowerBound) => "at least ",
        Some(Certainty::Estimate) => "about ",
        _ if partitions > 1 => "up to ",
        _ => "",
    };
    format!("{hedge}{} behind", rough_duration(sums.time_lag_ms.unwrap_or(0)))
}
