//! Turns a snapshot into a row for each series: every input to judging, and the verdicts as they were shown.

use serde::Serialize;
use tidemark_core::{Cursor, Fault, GroupReading, Observation, PackedGroup, Placement, Snapshot, TopicPartition};
use tidemark_types::{GroupSummary, Millis, Name, Partition};

use super::cells::Cells;
use super::fields::{certainty_code, cluster, cursors, group, logs, status_code};
use super::row::{BLOCK, Kind, Row, SeriesKey, column};
use super::time_lag::{self, whole_seconds};
use crate::error::{Error, Result};

/// The topic's id, and each partition's placement and fault.
pub type LogFacts = (Option<u128>, Vec<(Placement, Option<Fault>)>);

pub fn flatten(snapshot: &Snapshot, mut emit: impl FnMut(SeriesKey, Row)) -> Result<()> {
    let observation = &snapshot.observation;
    let cells = vec![(column(cluster::DURATION_MS, 0), observation.duration_ms)];
    emit(SeriesKey::new(Kind::Cluster, None, None, 0), Row { texts: texts(&observation.cluster, "")?, cells });
    for (name, topic) in &observation.topics {
        for (block, partitions) in (0..).zip(topic.partitions.chunks(BLOCK)) {
            emit(SeriesKey::new(Kind::Logs, None, Some(name), block), logs_row(topic.id, partitions)?);
        }
    }
    for ((name, reading), verdict) in observation.groups.iter().zip(snapshot.groups.values()) {
        let longest_stand = flatten_cursors(name, reading, verdict, observation, &mut emit);
        emit(SeriesKey::of_group(name), group_row(reading, &verdict.summary, longest_stand, observation.at)?);
    }
    Ok(())
}

fn texts(facts: &impl Serialize, reason: &str) -> Result<[Vec<u8>; 2]> {
    Ok([postcard::to_stdvec(facts).map_err(Error::encoding)?, reason.into()])
}

fn logs_row(id: Option<u128>, partitions: &[TopicPartition]) -> Result<Row> {
    let places: Vec<_> =
        partitions.iter().map(|partition| (&partition.placement, partition.log.as_ref().err())).collect();
    let mut cells = Cells::new();
    for (slot, partition) in partitions.iter().enumerate() {
        if let Ok(log) = partition.log {
            let unstable = log.stable.map(|stable| log.end - stable);
            cells.put(slot, [(logs::END, Some(log.end)), (logs::START, log.start), (logs::UNSTABLE, unstable)]);
        }
    }
    Ok(cells.row(texts(&(id, places), "")?))
}

fn group_row(
    reading: &GroupReading,
    summary: &GroupSummary,
    longest_stand: Option<Millis>,
    now: Millis,
) -> Result<Row> {
    // The figures of a group that could not be read are an earlier poll's, and no sample of this one.
    let totals = if summary.stale { Default::default() } else { summary.totals };
    let excess = || Some(totals.committed?.wrapping_add(totals.lag?).wrapping_sub(totals.end?));
    let figures = [
        (group::END, totals.end),
        (group::LAG, totals.lag),
        (group::EXCESS, excess()),
        time_lag::OF_GROUP.cell(totals.time_lag_ms, totals.time_lag_ms <= longest_stand, now),
        (group::STATUS, Some(status_code(summary.status))),
        (group::SINCE, summary.since),
        (group::FLAGS, Some(flags(summary))),
        (group::DATA_LOSS_S, totals.pace.data_loss_in_ms.map(whole_seconds)),
        (group::CERTAINTY, totals.time_lag_certainty.and_then(certainty_code)),
        (group::PARTITIONS, Some(totals.partition_count.into())),
        (group::SUMMED_PARTITIONS, Some(totals.summed_partitions.into())),
        (group::UNKNOWN_PARTITIONS, unless_zero(totals.unknown_partitions.into())),
    ];
    let mut cells = Cells::new();
    cells.put(0, figures);
    Ok(cells.row(texts(&reading.roster, &summary.reason)?))
}

fn flags(summary: &GroupSummary) -> i64 {
    i64::from(summary.dormant) * group::DORMANT
        + i64::from(summary.active) * group::ACTIVE
        + i64::from(summary.found_dead) * group::FOUND_DEAD
        + i64::from(summary.draining) * group::DRAINING
}

/// Returns the longest time lag of a commit that stands.
fn flatten_cursors(
    name: &Name,
    reading: &GroupReading,
    verdict: &PackedGroup,
    observation: &Observation,
    emit: &mut impl FnMut(SeriesKey, Row),
) -> Option<Millis> {
    let block_of = |cursor: &Cursor| cursor.partition as u32 / BLOCK as u32;
    let (mut verdicts, mut longest_stand) = (verdict.partitions(), None);
    for (topic, cursors) in reading.topics.iter() {
        for block in cursors.chunk_by(|one, other| block_of(one) == block_of(other)) {
            let mut cells = Cells::new();
            for (cursor, verdict) in block.iter().zip(&mut verdicts) {
                let stands =
                    verdict.waiting_since.is_some_and(|since| observation.at - since > observation.watch_limit());
                longest_stand = longest_stand.max(verdict.time_lag_ms.filter(|_| stands));
                put_inputs(&mut cells, cursor);
                put_verdict(&mut cells, &verdict, stands, observation.at);
            }
            emit(
                SeriesKey::new(Kind::Cursors, Some(name), Some(topic), block_of(&block[0])),
                cells.row(Default::default()),
            );
        }
    }
    longest_stand
}

fn put_inputs(cells: &mut Cells, cursor: &Cursor) {
    let slot = cursor.partition as usize % BLOCK;
    let figures = [
        (cursors::COMMITTED, cursor.committed),
        (cursors::OWNER, cursor.owner.map(i64::from)),
        (cursors::UNTOUCHED_SINCE, cursor.untouched_since),
        (cursors::DONE_AHEAD, unless_zero(cursor.done_ahead)),
    ];
    cells.put(slot, figures);
    if let Some(probe) = &cursor.probe {
        let figures = [
            (cursors::PROBE_AT, Some(probe.at)),
            (cursors::PROBE_FROM, Some(probe.from)),
            (cursors::PROBE_TO, Some(probe.to)),
            (cursors::PROBE_READABLE, Some(probe.readable)),
            (cursors::PROBE_FIRST_OFFSET, probe.first_offset),
            (cursors::PROBE_FIRST_TIMESTAMP, probe.first_timestamp),
        ];
        cells.put(slot, figures);
    }
}

fn put_verdict(cells: &mut Cells, verdict: &Partition, stands: bool, now: Millis) {
    let figures = [
        (cursors::STATUS, Some(status_code(verdict.status))),
        (cursors::SINCE, verdict.since),
        (cursors::DATA_LOSS_S, verdict.pace.data_loss_in_ms.map(whole_seconds)),
        time_lag::OF_CURSOR.cell(verdict.time_lag_ms, stands, now),
        (cursors::CERTAINTY, verdict.time_lag_certainty.and_then(certainty_code)),
        (cursors::UNREADABLE, verdict.lag.zip(verdict.backlog).and_then(|(lag, backlog)| unless_zero(lag - backlog))),
        (cursors::WAITING_SINCE, verdict.waiting_since.filter(|_| verdict.status.is_trouble())),
    ];
    cells.put(verdict.partition as usize % BLOCK, figures);
}

fn unless_zero(value: i64) -> Option<i64> {
    (value != 0).then_some(value)
}
