//! Says what the owners of partitions in trouble do, and blames a member only for what happened while it was the owner.

use tidemark_types::formatting::{format_exact, format_rough_duration};
use tidemark_types::{Group, Millis, Owner, Partition, Status};

use super::context::GroupReasonContext;
use super::trouble::find_most_stuck;

pub fn describe_crash_loop(group: &Group, context: &GroupReasonContext<'_>) -> Option<String> {
    let is_looping = |partition: &&Partition| {
        context.state_of(partition).is_some_and(|state| state.owner_history.is_crash_looping())
    };
    let looping = Vec::from_iter(group.partitions.iter().filter(|_| group.summary.crash_looping).filter(is_looping));
    let partition = find_most_stuck(&looping)?;
    let state = context.state_of(partition)?;
    let offset = partition.committed.map(|offset| format!(" at offset {}", format_exact(offset)));
    Some(format!(
        "it is crash-looping{} of partition {}: its owner has exited {} times or more in {}",
        offset.unwrap_or(" at the start".to_owned()),
        partition.partition,
        state.owner_history.exits(),
        format_rough_duration(context.poll.now - partition.waiting_since?)
    ))
}

pub fn describe_absent_members(group: &Group, context: &GroupReasonContext<'_>) -> Option<String> {
    let summary = &group.summary;
    let is_stuck = matches!(summary.status, Status::Stalled | Status::Stopped);
    let undecodable = group.members.iter().find(|member| member.partitions.is_none());
    let hides_owners = || summary.topics.iter().any(|topic| context.observed.description.hides_owner_of(topic));
    match (summary.member_count, undecodable) {
        (Some(0), _) if (is_stuck || summary.members_missing) && !summary.crash_looping => {
            Some("the group has no members".to_owned())
        }
        (None, _) if is_stuck => Some("its members cannot be seen".to_owned()),
        (_, Some(member)) if hides_owners() => {
            Some(format!("owners are unknown, because the assignment of {} cannot be decoded", member.identity))
        }
        _ => None,
    }
}

/// For partitions whose commit does not move.
pub fn describe_stuck_owner(group: &Group, worst: &[&Partition], context: &GroupReasonContext<'_>) -> Option<String> {
    let most_stuck = find_most_stuck(worst)?;
    let first_owner = context.state_of(most_stuck)?.owner_history.while_stuck.as_ref()?.first_owner.as_ref();
    let owner = match (new_owner_for(most_stuck, context), first_owner) {
        (Some(age), Some(first)) => Some(format!("it got stuck under {first}, and {}", describe_new_owner(age))),
        (Some(age), None) => Some(format!("it {}", describe_new_owner(age))),
        (None, _) => describe_common_owner(group, worst, context),
    };
    let repeats = context.position_of(most_stuck)?.repeats_commit.then(|| {
        format!(
            "the consumer is running, and keeps committing offset {}",
            format_exact(most_stuck.committed.unwrap_or(0))
        )
    });
    owner.into_iter().chain(repeats).reduce(|owner, repeats| format!("{owner}; {repeats}"))
}

/// For partitions whose commit moves, but is far behind.
pub fn describe_slow_owner(group: &Group, worst: &[&Partition], context: &GroupReasonContext<'_>) -> Option<String> {
    match (worst, new_owner_for(worst.first()?, context)) {
        ([_], Some(age)) => Some(format!("it {}", describe_new_owner(age))),
        _ => describe_common_owner(group, worst, context),
    }
}

fn describe_new_owner(age: Millis) -> String {
    format!("has had a new owner for {}", format_rough_duration(age))
}

/// The time for which the owner has had the partition, if that is too short to have caused the trouble.
fn new_owner_for(partition: &Partition, context: &GroupReasonContext<'_>) -> Option<Millis> {
    let age = context.poll.now - context.state_of(partition)?.owner_history.changed_at?;
    (age < context.poll.thresholds.stall_after).then_some(age)
}

/// What the owners of the partitions in trouble have in common, and the owners of the healthy partitions lack.
fn describe_common_owner(group: &Group, worst: &[&Partition], context: &GroupReasonContext<'_>) -> Option<String> {
    let owner = worst.first()?.owner.as_deref()?;
    if worst.iter().any(|partition| new_owner_for(partition, context).is_some()) {
        return None;
    }
    let owned_by =
        |partition: &Partition, is_match: &dyn Fn(&Owner) -> bool| partition.owner.as_deref().is_some_and(is_match);
    let keeps_up = |partition: &Partition| {
        let is_standing = context.standing_for(partition) > Some(2 * context.poll.commit_interval);
        partition.status == Status::Abandoned || (partition.status == Status::Ok && !is_standing)
    };
    let others_keep_up = |is_match: &dyn Fn(&Owner) -> bool| {
        let mut others = group.partitions.iter().filter(|partition| !owned_by(partition, is_match));
        others.clone().all(keeps_up) && others.any(|partition| partition.owner.is_some())
    };
    let same_member = |other: &Owner| other.member_id == owner.member_id;
    let same_host = |other: &Owner| other.host == owner.host;
    match worst {
        [_] => Some(format!("its owner is {owner}")),
        _ if others_keep_up(&same_member) => Some(format!("all belong to {owner}, and the other members keep up")),
        _ if worst.iter().all(|partition| owned_by(partition, &same_member)) => Some(format!("their owner is {owner}")),
        _ if others_keep_up(&same_host) && !owner.host.is_empty() => {
            Some(format!("all are read on {}, and other hosts keep up", owner.address()))
        }
        _ => None,
    }
}
