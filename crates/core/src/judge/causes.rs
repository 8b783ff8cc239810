//! What the partitions in trouble have in common, and the healthy ones lack.

use tidemark_types::words::{rate, rough_duration};
use tidemark_types::{Group, Millis, Owner, Partition, Status};

use super::reason::Circumstances;

/// How many times the ordinary rate makes a partition hot, or a spell a burst.
const UNUSUAL: f64 = 3.0;
/// A handful of records is no burst, whatever came before.
const MIN_BURST: f64 = 100.0;

/// Clauses that may explain why the `worst` partitions have the group's status.
pub fn of(group: &Group, worst: &[&Partition], circumstances: &Circumstances<'_>) -> Vec<String> {
    let healthy: Vec<_> = group.partitions.iter().filter(|partition| partition.status == Status::Ok).collect();
    let troubled: Vec<_> = group.partitions.iter().filter(|partition| partition.status.is_trouble()).collect();
    let cause = match group.summary.status {
        Status::Stalled => common_owner(worst, &troubled, &healthy),
        Status::Stopped if group.summary.member_count == Some(0) => Some("the group has no members".to_owned()),
        Status::Stopped if group.summary.member_count.is_none() => Some("its members cannot be seen".to_owned()),
        Status::FallingBehind | Status::Behind | Status::CatchingUp => hot_partition(&troubled, &healthy)
            .or_else(|| burst(&troubled, circumstances))
            .or_else(|| common_owner(worst, &troubled, &healthy)),
        _ => None,
    };
    cause.into_iter().chain(looming_loss(group)).collect()
}

fn looming_loss(group: &Group) -> Option<String> {
    let summary = &group.summary;
    let left = summary.totals.pace.data_loss_in_ms.filter(|_| summary.status != Status::LosingData)?;
    summary.status.is_trouble().then(|| format!("at this pace retention overtakes it in {}", rough_duration(left)))
}

fn common_owner(worst: &[&Partition], troubled: &[&Partition], healthy: &[&Partition]) -> Option<String> {
    let owner = worst.first()?.owner.as_deref()?;
    let all = |partitions: &[&Partition], alike: &dyn Fn(&Owner) -> bool| {
        partitions.iter().all(|partition| partition.owner.as_deref().is_some_and(alike))
    };
    let singled_out = |alike: &dyn Fn(&Owner) -> bool| {
        all(troubled, alike) && healthy.iter().filter_map(|partition| partition.owner.as_deref()).any(|o| !alike(o))
    };
    let (same_member, same_host) = (|other: &Owner| other == owner, |other: &Owner| other.host == owner.host);
    match worst {
        [_] => Some(format!("its owner is {owner}")),
        _ if singled_out(&same_member) => Some(format!("all belong to {owner}, and the other members keep up")),
        _ if all(worst, &same_member) => Some(format!("their owner is {owner}")),
        _ if singled_out(&same_host) && !owner.host.is_empty() => {
            Some(format!("all are read on {}, and other hosts keep up", owner.address()))
        }
        _ => None,
    }
}

fn hot_partition(troubled: &[&Partition], healthy: &[&Partition]) -> Option<String> {
    let [hot] = troubled else { return None };
    let siblings = healthy.iter().filter(|partition| partition.topic == hot.topic);
    let busiest_sibling = siblings.filter_map(|partition| partition.pace.produce_rate).reduce(f64::max)?;
    let own = hot.pace.produce_rate.filter(|own| busiest_sibling > 0.0 && *own >= UNUSUAL * busiest_sibling)?;
    Some(format!(
        "it is a hot partition: {}/s are written to it, and at most {}/s to another",
        rate(own),
        rate(busiest_sibling)
    ))
}

/// Compares the spell in which the backlog arrived with the time before it.
fn burst(troubled: &[&Partition], circumstances: &Circumstances<'_>) -> Option<String> {
    let now = circumstances.setting.now;
    let time_lag = troubled.iter().filter_map(|partition| partition.time_lag_ms).max()?;
    // The reader has already got through the start of the burst, so look a little further back.
    let spell: Millis = time_lag.saturating_add(time_lag / 2).saturating_add(circumstances.setting.watch_limit / 3);
    let (mut during, mut before) = (0.0, 0.0);
    for partition in troubled {
        let history = circumstances.topics.get(&partition.topic)?.partitions.get(partition.partition as usize)?;
        let onset = now.saturating_sub(spell);
        let earlier = onset.saturating_sub(history.timeline.began()?).min(spell.saturating_mul(2));
        if earlier < spell / 4 || earlier <= 0 {
            return None;
        }
        during += history.timeline.growth(onset, now)?;
        before += history.timeline.growth(onset - earlier, onset)? * spell as f64 / earlier as f64;
    }
    (during >= MIN_BURST && during >= UNUSUAL * before).then(|| match during / before {
        times if times < 100.0 => format!("producers sent a burst, {times:.0} times their earlier rate"),
        _ => "producers sent a burst after a quiet spell".to_owned(),
    })
}
