//! Turns a snapshot into a row for each series: every input to judging, and the verdicts as they were shown.

use serde::Serialize;
use tidemark_core::{Cursor, Fault, GroupReading, Placement, Snapshot, TopicPartition};
use tidemark_types::{Group, GroupSummary, Millis, Name, Partition, SECOND};

use super::fields::{certainty_code, cluster, cursors, group, logs, status_code};
use super::row::{BLOCK, FACTS, Field, Kind, REASON, Row, SeriesKey, column};
use crate::error::{Error, Result};

/// The topic's id, and each partition's placement and fault.
pub type LogFacts = (Option<u128>, Vec<(Placement, Option<Fault>)>);

pub fn flatten(snapshot: &Snapshot, mut emit: impl FnMut(SeriesKey, Row)) -> Result<()> {
    let observation = &snapshot.observation;
    let mut row = with_facts(&observation.cluster)?;
    put(&mut row, 0, [(cluster::DURATION_MS, Some(observation.duration_ms))]);
    emit(SeriesKey::new(Kind::Cluster, None, None, 0), row);
    for (name, topic) in &observation.topics {
        for (block, partitions) in (0..).zip(topic.partitions.chunks(BLOCK)) {
            emit(SeriesKey::new(Kind::Logs, None, Some(name), block), logs_row(topic.id, partitions)?);
        }
    }
    for ((name, reading), verdict) in observation.groups.iter().zip(snapshot.groups.values()) {
        emit(SeriesKey::of_group(name), group_row(reading, verdict)?);
        flatten_cursors(name, reading, verdict, &mut emit);
    }
    Ok(())
}

fn with_facts(facts: &impl Serialize) -> Result<Row> {
    let mut row = Row::default();
    row.texts[FACTS] = postcard::to_stdvec(facts).map_err(Error::encoding)?;
    Ok(row)
}

fn put<const N: usize>(row: &mut Row, slot: usize, figures: [(Field, Option<i64>); N]) {
    row.cells.extend(figures.into_iter().filter_map(|(field, value)| Some((column(field, slot), value?))));
}

fn in_order(mut row: Row) -> Row {
    row.cells.sort_unstable_by_key(|(column, _)| *column);
    row
}

fn logs_row(id: Option<u128>, partitions: &[TopicPartition]) -> Result<Row> {
    let places: Vec<_> =
        partitions.iter().map(|partition| (&partition.placement, partition.log.as_ref().err())).collect();
    let mut row = with_facts(&(id, places))?;
    for (slot, partition) in partitions.iter().enumerate() {
        if let Ok(log) = partition.log {
            let unstable = log.stable.map(|stable| log.end - stable);
            put(&mut row, slot, [(logs::END, Some(log.end)), (logs::START, log.start), (logs::UNSTABLE, unstable)]);
        }
    }
    Ok(in_order(row))
}

fn group_row(reading: &GroupReading, verdict: &Group) -> Result<Row> {
    let summary = &verdict.summary;
    let mut row = with_facts(&reading.roster)?;
    row.texts[REASON] = summary.reason.as_bytes().to_vec();
    // The figures of a group that could not be read are an earlier poll's, and no sample of this one.
    let totals = if summary.stale { Default::default() } else { summary.totals };
    let excess = || Some(totals.committed?.wrapping_add(totals.lag?).wrapping_sub(totals.end?));
    let figures = [
        (group::END, totals.end),
        (group::LAG, totals.lag),
        (group::EXCESS, excess()),
        (group::TIME_LAG_S, totals.time_lag_ms.map(whole_seconds)),
        (group::STATUS, Some(status_code(summary.status))),
        (group::SINCE, summary.since),
        (group::FLAGS, Some(flags(summary))),
        (group::DATA_LOSS_S, totals.pace.data_loss_in_ms.map(whole_seconds)),
        (group::CERTAINTY, totals.time_lag_certainty.and_then(certainty_code)),
        (group::PARTITIONS, Some(totals.partition_count.into())),
        (group::SUMMED_PARTITIONS, Some(totals.summed_partitions.into())),
        (group::UNKNOWN_PARTITIONS, unless_zero(totals.unknown_partitions.into())),
    ];
    put(&mut row, 0, figures);
    Ok(in_order(row))
}

fn flags(summary: &GroupSummary) -> i64 {
    i64::from(summary.dormant) * group::DORMANT
        + i64::from(summary.active) * group::ACTIVE
        + i64::from(summary.found_dead) * group::FOUND_DEAD
        + i64::from(summary.draining) * group::DRAINING
}

fn flatten_cursors(name: &Name, reading: &GroupReading, verdict: &Group, emit: &mut impl FnMut(SeriesKey, Row)) {
    let block_of = |cursor: &Cursor| cursor.partition as u32 / BLOCK as u32;
    let mut verdicts = verdict.partitions.iter();
    for (topic, cursors) in &reading.topics {
        for block in cursors.chunk_by(|one, other| block_of(one) == block_of(other)) {
            let mut row = Row::default();
            for (cursor, verdict) in block.iter().zip(&mut verdicts) {
                put_inputs(&mut row, cursor);
                put_verdict(&mut row, verdict);
            }
            emit(SeriesKey::new(Kind::Cursors, Some(name), Some(topic), block_of(&block[0])), in_order(row));
        }
    }
}

fn put_inputs(row: &mut Row, cursor: &Cursor) {
    let slot = cursor.partition as usize % BLOCK;
    let figures = [
        (cursors::COMMITTED, cursor.committed),
        (cursors::OWNER, cursor.owner.map(i64::from)),
        (cursors::UNTOUCHED_SINCE, cursor.untouched_since),
        (cursors::DONE_AHEAD, unless_zero(cursor.done_ahead)),
    ];
    put(row, slot, figures);
    if let Some(probe) = &cursor.probe {
        let figures = [
            (cursors::PROBE_AT, Some(probe.at)),
            (cursors::PROBE_FROM, Some(probe.from)),
            (cursors::PROBE_TO, Some(probe.to)),
            (cursors::PROBE_READABLE, Some(probe.readable)),
            (cursors::PROBE_FIRST_OFFSET, probe.first_offset),
            (cursors::PROBE_FIRST_TIMESTAMP, probe.first_timestamp),
        ];
        put(row, slot, figures);
    }
}

fn put_verdict(row: &mut Row, verdict: &Partition) {
    let figures = [
        (cursors::STATUS, Some(status_code(verdict.status))),
        (cursors::SINCE, verdict.since),
        (cursors::DATA_LOSS_S, verdict.pace.data_loss_in_ms.map(whole_seconds)),
        (cursors::TIME_LAG_S, verdict.time_lag_ms.map(whole_seconds)),
        (cursors::CERTAINTY, verdict.time_lag_certainty.and_then(certainty_code)),
        (cursors::UNREADABLE, verdict.lag.zip(verdict.backlog).and_then(|(lag, backlog)| unless_zero(lag - backlog))),
        (cursors::WAITING_SINCE, verdict.waiting_since.filter(|_| verdict.status.is_trouble())),
    ];
    put(row, verdict.partition as usize % BLOCK, figures);
}

fn unless_zero(value: i64) -> Option<i64> {
    (value != 0).then_some(value)
}

fn whole_seconds(span: Millis) -> i64 {
    span / SECOND
}
