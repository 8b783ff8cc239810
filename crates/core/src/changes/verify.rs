//! Checks a plan against the cluster before it is written, and reads it back after.

use std::collections::BTreeMap;
use std::fmt::Display;

use tidemark_types::words::count;
use tidemark_types::{Move, MoveResult, Name, Outcome, Plan};

use super::Place;
use crate::{Fault, GroupReading, Observation, Offset};

const NAMED_MEMBERS: usize = 5;

/// What Kafka said to a write: of the whole, and of single partitions.
#[derive(Debug, Default)]
pub struct Refusals {
    pub whole: Option<Fault>,
    pub partitions: BTreeMap<Place, Fault>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the group `{group}` cannot be read: {cause}")]
pub struct UnreadableGroup {
    group: String,
    cause: Fault,
}

/// Why a plan must not be applied.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Unreadable(#[from] UnreadableGroup),
    /// The group has live members, or had them at the preview. The text names them.
    #[error("{0}")]
    LiveMembers(String),
    #[error("since the preview {0}; preview again")]
    Outdated(ClusterChange),
}

/// A change in the cluster that makes a plan out of date.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ClusterChange {
    #[error("the group has been deleted")]
    GroupDeleted,
    #[error("the group has gained commits")]
    CommitsAdded,
    #[error("partition {partition} of {topic} has moved from {} to {}", format_commit(.from), format_commit(.to))]
    CommitMoved { topic: Name, partition: i32, from: Option<Offset>, to: Option<Offset> },
    #[error("{topic} has been deleted or made anew")]
    TopicReplaced { topic: Name },
    #[error("partition {partition} of {topic} has become unreadable: {cause}")]
    PartitionUnreadable { topic: Name, partition: i32, cause: Fault },
    #[error("retention has removed offset {offset} of partition {partition} of {topic}")]
    OffsetExpired { topic: Name, partition: i32, offset: Offset },
    #[error("partition {partition} of {topic} has been truncated")]
    Truncated { topic: Name, partition: i32 },
}

/// Returns `None` for a group that does not exist.
pub(super) fn readable<'a>(
    observation: &'a Observation,
    group: &str,
) -> Result<Option<&'a GroupReading>, UnreadableGroup> {
    let reading = observation.groups.get(group);
    match reading.and_then(|reading| reading.roster.fault.as_ref()) {
        Some(cause) => Err(UnreadableGroup { group: group.to_owned(), cause: cause.clone() }),
        None => Ok(reading),
    }
}

pub(super) fn commits(reading: Option<&GroupReading>) -> BTreeMap<Place, Offset> {
    let cursors = reading.into_iter().flat_map(GroupReading::cursors);
    cursors.filter_map(|(topic, cursor)| Some(((topic.clone(), cursor.partition), cursor.committed?))).collect()
}

pub(super) fn topic_id(observation: &Observation, topic: &str) -> Option<Name> {
    Some(format!("{:032x}", observation.topics.get(topic)?.id?).into())
}

pub(super) fn live_members(reading: &GroupReading) -> Option<String> {
    let members = reading.roster.members();
    let named: Vec<_> = members.iter().take(NAMED_MEMBERS).map(|member| member.identity.to_string()).collect();
    let (others, them) = (
        if members.len() > NAMED_MEMBERS { " and others" } else { "" },
        if members.len() == 1 { "it" } else { "them" },
    );
    (!members.is_empty()).then(|| {
        format!(
            "the group has {} ({}{others}); stop {them} first",
            count(members.len(), "live member"),
            named.join(", ")
        )
    })
}

fn format_commit(commit: &Option<Offset>) -> String {
    commit.map_or_else(|| "no commit".to_owned(), |offset| offset.to_string())
}

/// Checks that a plan can still be applied to the cluster as `observation` shows it.
pub fn verify(plan: &Plan, observation: &Observation) -> Result<(), VerifyError> {
    let reading = readable(observation, &plan.group)?;
    if let Some(refusal) = reading.and_then(live_members).or_else(|| plan.refusal.clone()) {
        return Err(VerifyError::LiveMembers(refusal));
    }
    if reading.is_none() && !plan.creates_group {
        return Err(VerifyError::Outdated(ClusterChange::GroupDeleted));
    }
    let committed = commits(reading);
    if let Some(change) = plan.moves.iter().find_map(|step| find_cluster_change(step, &committed, observation)) {
        return Err(VerifyError::Outdated(change));
    }
    if plan.deletes_group && committed.len() != plan.moves.len() {
        return Err(VerifyError::Outdated(ClusterChange::CommitsAdded));
    }
    Ok(())
}

/// What has happened to the partition of one move since the move was planned.
fn find_cluster_change(
    step: &Move,
    committed: &BTreeMap<Place, Offset>,
    observation: &Observation,
) -> Option<ClusterChange> {
    let topic = step.topic.clone();
    let partition = step.partition;
    let current = committed.get(&(topic.clone(), partition)).copied();
    if current != step.from {
        return Some(ClusterChange::CommitMoved { topic, partition, from: step.from, to: current });
    }
    let target = step.to?;
    let is_recreated = step
        .topic_id
        .as_ref()
        .zip(topic_id(observation, &topic))
        .is_some_and(|(planned_id, current_id)| *planned_id != current_id);
    match observation.partition(&step.topic, partition).filter(|_| !is_recreated).map(|partition| &partition.log) {
        None => Some(ClusterChange::TopicReplaced { topic }),
        Some(Err(cause)) => Some(ClusterChange::PartitionUnreadable { topic, partition, cause: cause.clone() }),
        Some(Ok(log)) if log.start > Some(target) && step.start <= Some(target) => {
            Some(ClusterChange::OffsetExpired { topic, partition, offset: target })
        }
        Some(Ok(log)) if log.end < target && Some(log.end) < step.end => {
            Some(ClusterChange::Truncated { topic, partition })
        }
        Some(Ok(_)) => None,
    }
}

/// Fills in each move's result. What is read back decides, since a write can time out and still have happened.
pub fn conclude(
    plan: &mut Plan,
    refusals: &Refusals,
    after: Result<&Observation, impl Display>,
) -> (Outcome, Option<String>) {
    let reading = match after.map(|after| readable(after, &plan.group)) {
        Ok(Ok(reading)) => reading,
        Ok(Err(cause)) => return unconfirmed(cause),
        Err(cause) => return unconfirmed(cause),
    };
    let committed = commits(reading);
    for step in &mut plan.moves {
        let place = (step.topic.clone(), step.partition);
        let (read_back, refusal) =
            (committed.get(&place).copied(), refusals.partitions.get(&place).or(refusals.whole.as_ref()));
        let error = (read_back != step.to)
            .then(|| refusal.map_or("a consumer has committed over it", |fault| fault).to_owned());
        step.result = Some(MoveResult { read_back, error });
    }
    let results = || plan.moves.iter().filter_map(|step| Some((step, step.result.as_ref()?)));
    let undeleted = refusals.whole.as_deref().filter(|_| plan.deletes_group && reading.is_some()).map(str::to_owned);
    match results().find_map(|(_, result)| result.error.clone()).or(undeleted) {
        None => (Outcome::Done, None),
        cause if results().all(|(step, result)| result.read_back == step.from) => (Outcome::Failed, cause),
        cause => (Outcome::Partial, cause),
    }
}

fn unconfirmed(cause: impl Display) -> (Outcome, Option<String>) {
    (Outcome::Unconfirmed, Some(format!("it could not be read back: {cause}")))
}
