//! Checks a plan against the cluster before it is written, and reads it back after.

use std::collections::BTreeMap;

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

/// `None` for a group that does not exist.
pub(super) fn readable<'a>(observation: &'a Observation, group: &str) -> Result<Option<&'a GroupReading>, String> {
    let reading = observation.groups.get(group);
    match reading.and_then(|reading| reading.roster.fault.as_ref()) {
        Some(fault) => Err(format!("the group `{group}` cannot be read: {fault}")),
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

fn shown(commit: Option<Offset>) -> String {
    commit.map_or_else(|| "no commit".to_owned(), |offset| offset.to_string())
}

/// An error is why the plan must not be written.
pub fn verify(plan: &Plan, observation: &Observation) -> Result<(), String> {
    let reading = readable(observation, &plan.group)?;
    reading.and_then(live_members).or(plan.refusal.clone()).map_or(Ok(()), Err)?;
    let committed = commits(reading);
    let moved = plan.moves.iter().find_map(|step| difference(step, &committed, observation));
    let cause = match moved {
        _ if reading.is_none() && !plan.creates_group => "the group has been deleted".to_owned(),
        None if plan.deletes_group && committed.len() != plan.moves.len() => "the group has gained commits".to_owned(),
        None => return Ok(()),
        Some(cause) => cause,
    };
    Err(format!("since the preview {cause}; preview again"))
}

fn difference(step: &Move, committed: &BTreeMap<Place, Offset>, observation: &Observation) -> Option<String> {
    let (name, now) = (
        format!("partition {} of {}", step.partition, step.topic),
        committed.get(&(step.topic.clone(), step.partition)).copied(),
    );
    if now != step.from {
        return Some(format!("{name} has moved from {} to {}", shown(step.from), shown(now)));
    }
    let to = step.to?;
    let is_another =
        step.topic_id.as_ref().zip(topic_id(observation, &step.topic)).is_some_and(|(then, now)| *then != now);
    match observation.partition(&step.topic, step.partition).filter(|_| !is_another).map(|partition| &partition.log) {
        None => Some(format!("{} has been deleted or made anew", step.topic)),
        Some(Err(fault)) => Some(format!("{name} has become unreadable: {fault}")),
        Some(Ok(log)) if log.start > Some(to) && step.start <= Some(to) => {
            Some(format!("retention has removed offset {to} of {name}"))
        }
        Some(Ok(log)) => (log.end < to && Some(log.end) < step.end).then(|| format!("{name} has been truncated")),
    }
}

/// Fills in each move's result. What is read back decides, since a write can time out and still have happened.
pub fn conclude(plan: &mut Plan, refusals: &Refusals, after: Result<&Observation, &str>) -> (Outcome, Option<String>) {
    let reading = match after.map_err(str::to_owned).and_then(|after| readable(after, &plan.group)) {
        Ok(reading) => reading,
        Err(cause) => return (Outcome::Unconfirmed, Some(format!("it could not be read back: {cause}"))),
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
