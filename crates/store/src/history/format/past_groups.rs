//! Rebuilds from a poll's rows the groups as they were shown.

use std::collections::BTreeMap;

use tidemark_core::{Observation, PastVerdict, Staleness, past_group};
use tidemark_types::{Group, GroupSummary, Millis, Name};

use super::fields::{certainty_from, cursors, group, status_from};
use super::rollup::committed;
use super::row::{BLOCK, Kind, REASON, Row, SeriesKey};
use super::time_lag::{self, millis};

/// Where the rows lack a group's cursors, it has its stored totals and no partitions.
pub fn groups(observation: &Observation, rows: &BTreeMap<SeriesKey, Row>) -> Vec<Group> {
    let groups = observation.groups.iter().filter_map(|(name, reading)| {
        let mut group = past_group(name, reading, observation, |topic, partition| {
            verdict(rows, name, topic, partition, observation.at)
        });
        let row = rows.get(&SeriesKey::of_group(name))?;
        if group.partitions.is_empty() {
            recall_totals(&mut group.summary, row, observation.at);
        }
        recall_verdict(&mut group.summary, row);
        if let Some(fault) = &reading.roster.fault {
            Staleness { as_of: row.get(group::SINCE, 0), cause: fault.clone() }.mark(&mut group);
        }
        Some(group)
    });
    groups.collect()
}

fn verdict(
    rows: &BTreeMap<SeriesKey, Row>,
    group: &Name,
    topic: &Name,
    partition: i32,
    now: Millis,
) -> Option<PastVerdict> {
    let row = rows.get(&SeriesKey::new(Kind::Cursors, Some(group), Some(topic), partition as u32 / BLOCK as u32))?;
    let get = |field| row.get(field, partition as usize % BLOCK);
    let wait = time_lag::OF_CURSOR.in_row(row, partition as usize % BLOCK, now);
    Some(PastVerdict {
        status: status_from(get(cursors::STATUS)?),
        since: get(cursors::SINCE),
        time_lag: wait.map(|wait| (wait, certainty_from(get(cursors::CERTAINTY)))),
        unreadable: get(cursors::UNREADABLE).unwrap_or(0),
        waiting_since: get(cursors::WAITING_SINCE),
        data_loss_in_ms: millis(get(cursors::DATA_LOSS_S)),
    })
}

fn recall_totals(summary: &mut GroupSummary, row: &Row, now: Millis) {
    let get = |field| row.get(field, 0);
    let totals = &mut summary.totals;
    (totals.end, totals.lag) = (get(group::END), get(group::LAG));
    totals.committed = committed(totals.end, totals.lag, get(group::EXCESS));
    totals.time_lag_ms = time_lag::OF_GROUP.in_row(row, 0, now);
    totals.time_lag_certainty = totals.time_lag_ms.map(|_| certainty_from(get(group::CERTAINTY)));
    totals.pace.data_loss_in_ms = millis(get(group::DATA_LOSS_S));
    totals.partition_count = get(group::PARTITIONS).unwrap_or(0) as u32;
    totals.summed_partitions = get(group::SUMMED_PARTITIONS).unwrap_or(0) as u32;
    totals.unknown_partitions = get(group::UNKNOWN_PARTITIONS).unwrap_or(0) as u32;
}

fn recall_verdict(summary: &mut GroupSummary, row: &Row) {
    let flags = row.get(group::FLAGS, 0).unwrap_or(0);
    summary.status = row.get(group::STATUS, 0).map_or(summary.status, status_from);
    summary.since = row.get(group::SINCE, 0);
    summary.reason = String::from_utf8_lossy(&row.texts[REASON]).into_owned();
    (summary.dormant, summary.active) = (flags & group::DORMANT != 0, flags & group::ACTIVE != 0);
    (summary.found_dead, summary.draining) = (flags & group::FOUND_DEAD != 0, flags & group::DRAINING != 0);
}
