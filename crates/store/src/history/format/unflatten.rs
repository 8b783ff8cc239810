//! Rebuilds from a poll's rows the observation that was judged.

use std::borrow::Borrow;
use std::sync::Arc;

use tidemark_core::{Cursor, GroupReading, Log, Observation, Probe, Topic, TopicPartition};
use tidemark_types::Millis;

use super::blob::parse;
use super::fields::{cluster, cursors, logs};
use super::flatten::LogFacts;
use super::row::{BLOCK, FACTS, Kind, Row, SeriesKey};
use crate::error::{Error, Result};

/// `rows` come in order of key.
pub fn observation<'a>(
    at: Millis,
    rows: impl Iterator<Item = (&'a SeriesKey, impl Borrow<Row>)>,
) -> Result<Observation> {
    let mut observation = Observation { at, ..Observation::default() };
    for (key, row) in rows.filter(|(_, row)| !row.borrow().is_empty()) {
        let row = row.borrow();
        match key.kind {
            Kind::Cluster => {
                observation.cluster = parse(&row.texts[FACTS])?;
                observation.duration_ms =
                    row.get(cluster::DURATION_MS, 0).ok_or(Error::Damaged("a poll has no duration"))?;
            }
            Kind::Logs => add_logs(observation.topics.entry(key.topic.clone()).or_default(), row)?,
            Kind::Group => {
                let reading = GroupReading { roster: parse(&row.texts[FACTS])?, topics: Arc::default() };
                observation.groups.insert(key.group.clone(), reading);
            }
            Kind::Cursors => {
                let reading = observation.groups.get_mut(&key.group).ok_or(Error::Damaged("commits have no group"))?;
                // Gathered first, so that the list is no larger than it need be.
                let cursors = Vec::from_iter((0..BLOCK).filter_map(|slot| cursor(row, key.block, slot)));
                Arc::make_mut(&mut reading.topics).entry(key.topic.clone()).or_default().extend(cursors);
            }
            Kind::TopicTotals | Kind::TopicEnd => {}
        }
    }
    Ok(observation)
}

fn add_logs(topic: &mut Topic, row: &Row) -> Result<()> {
    let (id, places): LogFacts = parse(&row.texts[FACTS])?;
    topic.id = id;
    for (slot, (placement, fault)) in places.into_iter().take(BLOCK).enumerate() {
        let log = match fault {
            Some(fault) => Err(fault),
            None => {
                let end = row.get(logs::END, slot).ok_or(Error::Damaged("a partition has neither end nor fault"))?;
                let stable = row.get(logs::UNSTABLE, slot).map(|unstable| end.wrapping_sub(unstable));
                Ok(Log { start: row.get(logs::START, slot), stable, end })
            }
        };
        topic.partitions.push(TopicPartition { placement, log });
    }
    Ok(())
}

fn cursor(row: &Row, block: u32, slot: usize) -> Option<Cursor> {
    let get = |field| row.get(field, slot);
    get(cursors::STATUS)?;
    let probe = || {
        Some(Arc::new(Probe {
            at: get(cursors::PROBE_AT)?,
            from: get(cursors::PROBE_FROM)?,
            to: get(cursors::PROBE_TO)?,
            readable: get(cursors::PROBE_READABLE)?,
            first_offset: get(cursors::PROBE_FIRST_OFFSET),
            first_timestamp: get(cursors::PROBE_FIRST_TIMESTAMP),
        }))
    };
    Some(Cursor {
        partition: (block as usize * BLOCK + slot).try_into().ok()?,
        committed: get(cursors::COMMITTED),
        owner: get(cursors::OWNER).and_then(|owner| owner.try_into().ok()),
        untouched_since: get(cursors::UNTOUCHED_SINCE),
        done_ahead: get(cursors::DONE_AHEAD).unwrap_or(0),
        probe: probe(),
    })
}
