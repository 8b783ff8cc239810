//! Finds likely causes of a status: what the partitions in trouble have in common, and the healthy ones lack.

use tidemark_types::formatting::{format_rate, format_rough_duration};
use tidemark_types::{Group, Millis, Partition, Status};

use super::context::GroupReasonContext;
use super::owners::{describe_slow_owner, describe_stuck_owner};

/// A hot partition or a burst has at least this many times the normal rate.
const UNUSUAL_RATE_FACTOR: f64 = 3.0;
/// Fewer records than this are never a burst, whatever the earlier rate.
const MIN_BURST_RECORDS: f64 = 100.0;

/// A clause that may explain why the `worst` partitions have the group's status.
pub fn find_cause(group: &Group, worst: &[&Partition], context: &GroupReasonContext<'_>) -> Option<String> {
    match group.summary.status {
        Status::Stalled | Status::Stopped => describe_stuck_owner(group, worst, context),
        status if status.is_lagging() => {
            let healthy: Vec<_> = group.partitions.iter().filter(|partition| partition.status == Status::Ok).collect();
            let troubled: Vec<_> = group.partitions.iter().filter(|partition| partition.status.is_trouble()).collect();
            describe_hot_partition(&troubled, &healthy)
                .or_else(|| describe_burst(&troubled, context))
                .or_else(|| describe_slow_owner(group, worst, context))
        }
        _ => None,
    }
}

pub fn describe_expected_loss(group: &Group) -> Option<String> {
    let summary = &group.summary;
    let remaining = summary.totals.rates.data_loss_in_ms.filter(|_| summary.status != Status::LosingData)?;
    summary
        .status
        .is_trouble()
        .then(|| format!("at this pace retention overtakes it in {}", format_rough_duration(remaining)))
}

fn describe_hot_partition(troubled: &[&Partition], healthy: &[&Partition]) -> Option<String> {
    let [hot] = troubled else { return None };
    let siblings = healthy.iter().filter(|partition| partition.topic == hot.topic);
    let busiest_sibling = siblings.filter_map(|partition| partition.rates.produce_rate).reduce(f64::max)?;
    let hot_rate = hot
        .rates
        .produce_rate
        .filter(|hot_rate| busiest_sibling > 0.0 && *hot_rate >= UNUSUAL_RATE_FACTOR * busiest_sibling)?;
    Some(format!(
        "it is a hot partition: {}/s are written to it, and at most {}/s to another",
        format_rate(hot_rate),
        format_rate(busiest_sibling)
    ))
}

/// Compares the period in which the backlog arrived with the period before.
fn describe_burst(troubled: &[&Partition], context: &GroupReasonContext<'_>) -> Option<String> {
    let now = context.poll.now;
    let time_lag = troubled.iter().filter_map(|partition| partition.time_lag_ms).max()?;
    // The consumer has already read the start of the burst, so look a little further back.
    let period: Millis = time_lag.saturating_add(time_lag / 2).saturating_add(context.poll.max_poll_gap / 3);
    let mut during = 0.0;
    let mut before = 0.0;
    for partition in troubled {
        let log_state = context.inputs.topics.get(&partition.topic)?.partitions.get(partition.partition as usize)?;
        let period_start = now.saturating_sub(period);
        let earlier = period_start.saturating_sub(log_state.timeline.start_time()?).min(period.saturating_mul(2));
        if earlier < period / 4 || earlier <= 0 {
            return None;
        }
        during += log_state.timeline.growth(period_start, now)?;
        before += log_state.timeline.growth(period_start - earlier, period_start)? * period as f64 / earlier as f64;
    }
    (during >= MIN_BURST_RECORDS && during >= UNUSUAL_RATE_FACTOR * before).then(|| match during / before {
        times if times < 100.0 => format!("producers sent a burst, {times:.0} times their earlier rate"),
        _ => "producers sent a burst after a quiet spell".to_owned(),
    })
}
