//! Which partitions a change is about.

use std::collections::BTreeSet;

use tidemark_types::words::count;
use tidemark_types::{ApiError, ErrorCode, Move, Name};

use super::verify::{commits, readable};
use super::{Aim, Intent, Selection, bad_request, conflict};
use crate::{GroupReading, Observation};

/// A topic and a partition.
pub type Place = (Name, i32);

pub(super) fn reading<'a>(intent: &Intent, observation: &'a Observation) -> Result<Option<&'a GroupReading>, ApiError> {
    let reading = readable(observation, &intent.group).map_err(conflict)?;
    // Anything else would make a group out of a misspelling.
    if reading.is_none() && !matches!(intent.aim, Aim::Restore(_) | Aim::Undo(_)) {
        return Err(ApiError::new(ErrorCode::NotFound, format!("there is no such group as `{}`", intent.group)));
    }
    Ok(reading)
}

pub fn places(intent: &Intent, observation: &Observation) -> Result<BTreeSet<Place>, ApiError> {
    let committed = commits(reading(intent, observation)?);
    let is_selected =
        |(topic, number): &Place| intent.selection.is_empty() || intent.selection.iter().any(|s| s.has(topic, *number));
    let of = |step: &Move| (step.topic.clone(), step.partition);
    let places: BTreeSet<_> = match &intent.aim {
        Aim::File(rows) => {
            rows.iter().map(|(line, step)| existing(of(step), observation, Some(*line))).collect::<Result<_, _>>()?
        }
        Aim::Restore(then) => then.moves.iter().map(of).collect(),
        Aim::Undo(earlier) => earlier.moves.iter().filter(|step| may_have_moved(step)).map(of).collect(),
        Aim::DeleteGroup => return Ok(committed.into_keys().collect()),
        Aim::DeleteOffsets => committed.into_keys().collect(),
        _ if intent.selection.is_empty() => committed.into_keys().filter(|place| exists(place, observation)).collect(),
        _ => selected(intent, observation)?,
    };
    if let Some(named) = intent.selection.iter().find_map(|selection| unmatched(selection, &places)) {
        return Err(bad_request(format!("there is no offset of the group `{}` on {named}", intent.group)));
    }
    match places.into_iter().filter(is_selected).collect::<BTreeSet<_>>() {
        places if matches!(intent.aim, Aim::SkipRecord) && places.len() > 1 => {
            Err(bad_request("name the one partition whose record is to be skipped, as in orders:7"))
        }
        places if !places.is_empty() => Ok(places),
        _ if matches!(intent.aim, Aim::Undo(_)) => {
            Err(bad_request("that changed no offset, so there is nothing to undo"))
        }
        _ => Err(bad_request(format!("the group `{}` has no commits; name a topic", intent.group))),
    }
}

/// What was named and is not among the places, since a misspelling must not just make the change smaller.
fn unmatched(Selection { topic, partitions }: &Selection, places: &BTreeSet<Place>) -> Option<String> {
    match partitions {
        None => places.iter().all(|(known, _)| known != topic).then(|| format!("`{topic}`")),
        Some(numbers) => numbers
            .iter()
            .find(|number| !places.contains(&(topic.clone(), **number)))
            .map(|number| format!("partition {number} of `{topic}`")),
    }
}

fn may_have_moved(step: &Move) -> bool {
    step.result.as_ref().is_none_or(|result| result.error.is_none() || result.read_back != step.from)
}

fn exists((topic, partition): &Place, observation: &Observation) -> bool {
    observation.partition(topic, *partition).is_some()
}

fn existing(place: Place, observation: &Observation, line: Option<usize>) -> Result<Place, ApiError> {
    let ((topic, partition), line) = (&place, line.map(|line| format!("line {line}: ")).unwrap_or_default());
    match observation.topics.get(topic) {
        _ if exists(&place, observation) => Ok(place),
        Some(found) => Err(bad_request(format!(
            "{line}{topic} has no partition {partition}, only {}",
            count(found.partitions.len(), "partition")
        ))),
        None => Err(ApiError::new(ErrorCode::NotFound, format!("{line}there is no topic `{topic}`"))),
    }
}

fn selected(intent: &Intent, observation: &Observation) -> Result<BTreeSet<Place>, ApiError> {
    let places = intent.selection.iter().flat_map(|selection| {
        let all =
            || (0..observation.topics.get(&selection.topic).map_or(1, |topic| topic.partitions.len() as i32)).collect();
        selection.partitions.clone().unwrap_or_else(all).into_iter().map(|number| (selection.topic.clone(), number))
    });
    places.map(|place| existing(place, observation, None)).collect()
}
