//! Starts seldom move, so those of a large cluster are read in turn. One that is carried over can only be too low,
//! which delays the news of a loss and invents none.

use std::collections::HashSet;

use tidemark_core::Observation;
use tidemark_types::{Millis, Name};

use super::has_turn;
use super::logs::{self, Edges, Topics};
use crate::ffi::{Admin, Edge};

const STARTS_IN_POLL: usize = 2_000;
/// Each is read at least once in this many polls.
const MOST_TURNS: usize = 6;

pub fn read(admin: &mut Admin<'_>, topics: &Topics, before: &Observation, poll: usize, now: Millis) -> Edges {
    let partitions: usize = topics.values().map(|topic| topic.partitions.len()).sum();
    let had_break = poll == 0 || now - before.at > before.watch_limit();
    let turns = if had_break { 1 } else { partitions.div_ceil(STARTS_IN_POLL).clamp(1, MOST_TURNS) };
    let due =
        HashSet::<_>::from_iter(topics.keys().filter(|name| has_turn(name, poll, turns)).chain(losing_data(before)));
    let is_unknown =
        |name: &Name, number| logs::log_of(&before.topics, name, number).and_then(|log| log.start).is_none();
    logs::read_edge(admin, topics, Edge::Start, |name, number| due.contains(name) || is_unknown(name, number))
}

fn losing_data(observation: &Observation) -> impl Iterator<Item = &Name> {
    let cursors = observation.groups.values().flat_map(|reading| reading.topics.iter());
    cursors.filter_map(|(name, cursors)| {
        let partitions = &observation.topics.get(name)?.partitions;
        let start = |number: i32| partitions.get(number as usize)?.log.as_ref().ok()?.start;
        cursors
            .iter()
            .any(|cursor| cursor.committed.is_some() && cursor.committed < start(cursor.partition))
            .then_some(name)
    })
}

/// For the partitions that were not asked about, unless their log is another than it was.
pub fn carry_over(topics: &mut Topics, asked: &Edges, before: &Topics) {
    for (name, topic) in topics {
        let Some(earlier) = before.get(name).filter(|earlier| !topic.replaces(earlier.id)) else { continue };
        for (number, (now, then)) in (0..).zip(topic.partitions.iter_mut().zip(&earlier.partitions)) {
            if let (Ok(now), Ok(then)) = (&mut now.log, &then.log)
                && now.end >= then.end
                && !asked.contains_key(&(name.clone(), number))
            {
                now.start = then.start;
            }
        }
    }
}
