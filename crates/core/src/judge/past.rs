//! Rebuilds a group as it was shown, from a stored observation and the verdicts stored beside it.
//!
//! Rates and commit times are not stored, and are unknown in the past.

use tidemark_types::{Certainty, Group, Millis, Name, Pace, Partition, Status};

use super::backlog::{backlog, backlog_without_commit, lag};
use super::group::describe;
use super::partition::without_figures;
use super::reason::{Wording, partition_reason};
use crate::{Cursor, GroupReading, Observation};

/// What judging said of a partition, that its observation alone cannot tell.
#[derive(Clone, Copy, Debug)]
pub struct PastVerdict {
    pub status: Status,
    pub since: Option<Millis>,
    pub time_lag: Option<(Millis, Certainty)>,
    /// `lag - backlog`
    pub unreadable: i64,
    pub waiting_since: Option<Millis>,
    pub data_loss_in_ms: Option<Millis>,
}

/// The summary's reason, `since` and flags are left for the caller, who has them stored too.
pub fn past_group(
    name: &Name,
    reading: &GroupReading,
    observation: &Observation,
    verdict_on: impl Fn(&Name, i32) -> Option<PastVerdict>,
) -> Group {
    let wording = Wording { now: observation.at, watch_limit: observation.watch_limit(), allowed_lag: 0 };
    let partitions = reading.cursors().filter_map(|(topic, cursor)| {
        let verdict = verdict_on(topic, cursor.partition)?;
        let owner = cursor.owner.and_then(|index| reading.roster.members().get(index as usize));
        let mut partition = Partition {
            status: verdict.status,
            since: verdict.since,
            time_lag_ms: verdict.time_lag.map(|(wait, _)| wait),
            time_lag_certainty: verdict.time_lag.map(|(_, certainty)| certainty),
            waiting_since: verdict.waiting_since,
            pace: Pace { data_loss_in_ms: verdict.data_loss_in_ms, ..Pace::default() },
            ..without_figures(topic, cursor, owner.map(|member| member.identity.clone()))
        };
        add_offsets(&mut partition, cursor, verdict.unreadable, observation);
        partition.reason = partition_reason(&partition, &wording);
        Some(partition)
    });
    describe(name, &reading.roster, partitions.collect(), observation)
}

fn add_offsets(partition: &mut Partition, cursor: &Cursor, unreadable: i64, observation: &Observation) {
    let log = match observation.partition(&partition.topic, cursor.partition).map(|found| &found.log) {
        Some(Ok(log)) => *log,
        unread => return partition.error = unread.and_then(|log| log.clone().err()),
    };
    (partition.start, partition.end) = (log.start, Some(log.end));
    partition.lag = cursor.committed.map(|committed| lag(log.end, committed, cursor.done_ahead));
    partition.expired = log.start.zip(cursor.committed).map(|(start, committed)| (start - committed).max(0));
    let bound =
        cursor.committed.map_or(backlog_without_commit(log), |at| backlog(log, at, false, cursor.probe.as_deref()));
    partition.backlog = Some(partition.lag.map_or(bound.records, |lag| lag - unreadable));
    partition.exact = bound.exact || partition.backlog == Some(0);
}
