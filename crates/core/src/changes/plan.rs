//! Works out each partition's move. The results are those of `kafka-consumer-groups --reset-offsets`.

use std::collections::{BTreeMap, BTreeSet};

use tidemark_types::{ApiError, Move, Name, Plan};

use super::places::{Place, places, reading};
use super::verify::{commits, live_members, topic_id};
use super::{Aim, Intent, bad_request, conflict};
use crate::{Fault, GroupReading, Observation, Offset};

/// The offset of the first record that the aim asks about; `None` if there is no such record.
pub type Lookups = BTreeMap<Place, Result<Option<Offset>, Fault>>;

/// What the cluster said for one plan.
pub struct Survey<'a> {
    pub observation: &'a Observation,
    /// The text stored with each commit.
    pub metadata: BTreeMap<Place, Name>,
    pub lookups: Lookups,
    pub brokers: &'a str,
}

pub fn plan(intent: &Intent, survey: &Survey<'_>) -> Result<Plan, ApiError> {
    let (observation, reading) = (survey.observation, reading(intent, survey.observation)?);
    let mut planner =
        Planner { intent, survey, committed: commits(reading), listed: listed(&intent.aim), warnings: BTreeSet::new() };
    let moves = places(intent, observation)?.into_iter().filter_map(|place| planner.step(place).transpose());
    let moves: Vec<_> = moves.collect::<Result<_, _>>()?;
    let undoes_creation =
        matches!(&intent.aim, Aim::Undo(earlier) if earlier.creates_group) && moves.len() == planner.committed.len();
    let deletes_group =
        matches!(intent.aim, Aim::DeleteGroup) || (undoes_creation && moves.iter().all(|step| step.from.is_some()));
    if moves.is_empty() && !deletes_group {
        return Err(conflict(planner.warnings.into_iter().collect::<Vec<_>>().join("; ")));
    }
    planner.warn_of_the_group(reading, &moves, deletes_group);
    Ok(Plan {
        group: intent.group.clone(),
        cluster_id: observation.cluster.id.clone(),
        summary: intent.summary.clone(),
        creates_group: reading.is_none(),
        deletes_group,
        refusal: reading.and_then(live_members),
        warnings: intent.warnings.iter().cloned().chain(planner.warnings).collect(),
        command: moves
            .first()
            .filter(|_| matches!(intent.aim, Aim::SkipRecord))
            .map(|step| printing_command(step, survey.brokers)),
        moves,
    })
}

/// Kafka allows no character in a topic's name that a shell would read.
fn printing_command(step: &Move, brokers: &str) -> String {
    let plain = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-:,[]".contains(c), "?");
    format!(
        "kafka-console-consumer.sh --bootstrap-server '{}' --topic '{}' --partition {} --offset {} --max-messages 1",
        plain(brokers),
        plain(&step.topic),
        step.partition,
        step.to.unwrap_or(1) - 1
    )
}

fn listed(aim: &Aim) -> BTreeMap<Place, &Move> {
    let moves: Vec<_> = match aim {
        Aim::File(rows) => rows.iter().map(|(_, step)| step).collect(),
        Aim::Restore(earlier) | Aim::Undo(earlier) => earlier.moves.iter().collect(),
        _ => Vec::new(),
    };
    moves.into_iter().map(|step| ((step.topic.clone(), step.partition), step)).collect()
}

struct Planner<'a> {
    intent: &'a Intent,
    survey: &'a Survey<'a>,
    committed: BTreeMap<Place, Offset>,
    listed: BTreeMap<Place, &'a Move>,
    warnings: BTreeSet<String>,
}

impl Planner<'_> {
    /// `None` for a partition that is no longer what an earlier offset belonged to.
    fn step(&mut self, place: Place) -> Result<Option<Move>, ApiError> {
        let (observation, (topic, partition)) = (self.survey.observation, place.clone());
        let log = observation.partition(&topic, partition).map(|partition| partition.log.clone());
        let (start, end) = log.clone().and_then(Result::ok).map_or((None, None), |log| (log.start, Some(log.end)));
        let (from, from_metadata) = (self.committed.get(&place).copied(), self.survey.metadata.get(&place).cloned());
        let mut step = Move {
            topic_id: topic_id(observation, &topic),
            topic,
            partition,
            from,
            from_metadata,
            start,
            end,
            ..Move::default()
        };
        let earlier_id = self.listed.get(&place).and_then(|earlier| earlier.topic_id.as_ref());
        let is_another = earlier_id.zip(step.topic_id.as_ref()).is_some_and(|(then, now)| then != now);
        match (&self.intent.aim, start.zip(end)) {
            (Aim::DeleteGroup | Aim::DeleteOffsets, _) => {}
            _ if log.is_none() || is_another => {
                self.warnings.insert(format!("{} has since been deleted or made anew, and is left out", step.topic));
                return Ok(None);
            }
            (_, None) => {
                let cause = log.and_then(Result::err).unwrap_or_else(|| "its start cannot be read".into());
                return Err(conflict(format!("partition {partition} of {} cannot be changed: {cause}", step.topic)));
            }
            (Aim::Undo(_), Some(edges)) => self.take_back(&mut step, self.listed[&place], edges),
            (_, Some(edges)) => self.aim(&mut step, &place, edges)?,
        }
        count_records(&mut step);
        Ok(Some(step))
    }

    fn aim(&mut self, step: &mut Move, place: &Place, (start, end): (Offset, Offset)) -> Result<(), ApiError> {
        let name = format!("partition {} of {}", step.partition, step.topic);
        let from = step.from.ok_or_else(|| bad_request(format!("{name} has no commit to move from")));
        let looked_up = self.survey.lookups.get(place).cloned().unwrap_or_else(|| Err("no answer".into()));
        let mut clamp = |asked: Offset| {
            let to = asked.min(end).max(start);
            step.clamped_from = (to != asked).then_some(asked);
            to
        };
        let to = match self.intent.aim {
            Aim::Earliest => start,
            Aim::Latest => end,
            Aim::Current => from.unwrap_or(end),
            Aim::Offset(offset) => clamp(offset),
            Aim::Shift(by) => clamp(from?.saturating_add(by)),
            Aim::Time(_) => looked_up
                .map_err(|cause| conflict(format!("{name} cannot be searched by time: {cause}")))?
                .unwrap_or(end),
            Aim::SkipRecord => {
                let next = from?.max(start);
                let record = looked_up.unwrap_or_else(|cause| {
                    self.warnings.insert(format!(
                        "the record cannot be read ({cause}), so this may skip a transaction marker instead"
                    ));
                    (next < end).then_some(next)
                });
                record.ok_or_else(|| conflict(format!("{name} has no unread record to skip")))? + 1
            }
            _ => clamp(self.listed.get(place).and_then(|listed| listed.to).unwrap_or(end)),
        };
        step.to = Some(to);
        step.to_metadata = step.from_metadata.clone().filter(|_| step.from == step.to);
        Ok(())
    }

    /// The old commit is put back as it was, even where no record has that offset.
    fn take_back(&mut self, step: &mut Move, earlier: &Move, (start, end): (Offset, Offset)) {
        (step.to, step.to_metadata) = (earlier.from, earlier.from_metadata.clone());
        if ![earlier.to, earlier.from].contains(&step.from) {
            self.warnings.insert("the group has moved since that change, and this takes that back too".to_owned());
        }
        if step.to.is_some_and(|to| !(start..=end).contains(&to)) {
            self.warnings.insert(
                "an old offset lies outside the log, so auto.offset.reset will decide where reading resumes".to_owned(),
            );
        }
    }

    fn warn_of_the_group(&mut self, reading: Option<&GroupReading>, moves: &[Move], deletes_group: bool) {
        let is_self_assigned = reading.is_some_and(|reading| reading.roster.protocol_type.is_empty());
        if let (Aim::Restore(_), Some((topic, _))) =
            (&self.intent.aim, self.committed.keys().find(|place| !self.listed.contains_key(place)))
        {
            self.warnings
                .insert(format!("commits that history lacks for that moment are left as they are, such as on {topic}"));
        }
        let warnings = [
            (
                is_self_assigned,
                "this group may assign its own partitions, so Kafka cannot tell whether it runs; if it is still committing, this change will be overwritten",
            ),
            (
                moves.iter().any(|step| step.clamped_from.is_some()),
                "an offset that was asked for lies outside the log, and is clamped to it",
            ),
            (
                !deletes_group && moves.iter().any(|step| step.to.is_none()),
                "with no commit, auto.offset.reset will decide where reading resumes",
            ),
            (
                deletes_group && matches!(self.intent.aim, Aim::Undo(_)),
                "that change made the group, so this deletes it",
            ),
        ];
        self.warnings
            .extend(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()));
    }
}

fn count_records(step: &mut Move) {
    let Some(((from, to), (start, end))) = step.from.zip(step.to).zip(step.start.zip(step.end)) else { return };
    let retained = |offset: Offset| offset.min(end).max(start);
    let forward = retained(to) - retained(from);
    (step.skipped, step.replayed) = (Some(forward.max(0)), Some((-forward).max(0)));
}
