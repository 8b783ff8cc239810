//! Reads the start offsets of logs. They seldom move, so a large cluster's are read in turn.
//!
//! A start that is copied from the previous poll can only be too low. That may delay the report of lost data, but it
//! never causes a false report.

use std::collections::HashSet;

use tidemark_core::Observation;
use tidemark_types::{Millis, Name};

use super::schedule::is_due;
use super::topics::{Topics, find_log};
use crate::admin::{Admin, ListedOffsets, OffsetSpec};

const STARTS_PER_POLL: usize = 2_000;
/// Each start is read at least once in this many polls.
const MAX_POLLS_BETWEEN_READS: usize = 6;

/// Reads the starts of the topics that are due or are losing data, and every start that is not yet known.
pub fn read(admin: &mut Admin<'_>, topics: &Topics, previous: &Observation, poll: usize, now: Millis) -> ListedOffsets {
    let partitions: usize = topics.values().map(|topic| topic.partitions.len()).sum();
    let had_gap = poll == 0 || now - previous.at > previous.max_poll_gap();
    let period = if had_gap { 1 } else { partitions.div_ceil(STARTS_PER_POLL).clamp(1, MAX_POLLS_BETWEEN_READS) };
    let due = HashSet::<_>::from_iter(
        topics.keys().filter(|name| is_due(name, poll, period)).chain(topics_losing_data(previous)),
    );
    let is_unknown = |name: &Name, number| find_log(&previous.topics, name, number).and_then(|log| log.start).is_none();
    admin.list_offsets(topics.iter(), OffsetSpec::Earliest, |name, number| {
        due.contains(name) || is_unknown(name, number)
    })
}

/// The topics in which some group's commit is below the start offset.
fn topics_losing_data(observation: &Observation) -> impl Iterator<Item = &Name> {
    let group_topics = observation.groups.values().flat_map(|group| group.topics.iter());
    group_topics.filter_map(|(name, group_partitions)| {
        let partitions = &observation.topics.get(name)?.partitions;
        let start = |number: i32| partitions.get(number as usize)?.log.as_ref().ok()?.start;
        group_partitions
            .iter()
            .any(|entry| entry.committed.is_some() && entry.committed < start(entry.partition))
            .then_some(name)
    })
}

/// Copies the previous start to each partition whose start was not read, unless its log was re-created or truncated.
pub fn carry_over(topics: &mut Topics, starts: &ListedOffsets, previous: &Topics) {
    for (name, topic) in topics {
        let Some(previous_topic) = previous.get(name).filter(|previous_topic| !topic.was_recreated(previous_topic.id))
        else {
            continue;
        };
        for (number, (new, old)) in (0..).zip(topic.partitions.iter_mut().zip(&previous_topic.partitions)) {
            if let (Ok(new), Ok(old)) = (&mut new.log, &old.log)
                && new.end >= old.end
                && !starts.contains_key(&(name.clone(), number))
            {
                new.start = old.start;
            }
        }
    }
}
