//! The verdict on one partition.

use std::sync::Arc;

use tidemark_types::{Name, Owner, Pace, Partition, Status};

use super::cursor::{CursorMemory, Setting};
use super::reason::partition_reason;
use super::status::status;
use super::topic::LogMemory;
use crate::{Cursor, Fault, Log};

/// One partition's reading, with the history of its log.
pub struct Reading<'a> {
    pub topic: &'a Name,
    pub cursor: &'a Cursor,
    pub log: Result<(Log, &'a LogMemory), Fault>,
    /// The group has members, and none of them reads this topic.
    pub topic_is_unread: bool,
}

pub fn judge_partition(reading: &Reading<'_>, memory: &mut CursorMemory, setting: &Setting) -> Partition {
    let abandoned = memory.is_abandoned(reading.topic_is_unread, setting);
    let mut partition = without_figures(reading.topic, reading.cursor, memory.owner.clone());
    match reading.log {
        Ok((log, history)) => {
            let figures = memory.measure(reading.cursor, log, history, setting);
            let mut evidence = memory.weigh(&figures, log, history, setting);
            evidence.abandoned = abandoned;
            partition = Partition {
                start: log.start,
                end: Some(log.end),
                lag: figures.lag,
                expired: figures.expired,
                backlog: Some(figures.backlog.records),
                exact: figures.backlog.exact,
                time_lag_ms: figures.time_lag.map(|lag| lag.wait),
                time_lag_certainty: figures.time_lag.map(|lag| lag.certainty),
                pace: figures.pace,
                status: status(&evidence, setting.long),
                waiting_since: figures.waiting_since,
                ..partition
            };
        }
        Err(ref fault) => partition.error = Some(fault.clone()),
    }
    partition.since = Some(memory.tenure.since(partition.status, setting.now));
    partition.reason = partition_reason(&partition, &setting.into());
    partition
}

pub fn without_figures(topic: &Name, cursor: &Cursor, owner: Option<Arc<Owner>>) -> Partition {
    Partition {
        topic: topic.clone(),
        partition: cursor.partition,
        committed: cursor.committed,
        start: None,
        end: None,
        lag: None,
        expired: None,
        backlog: None,
        exact: false,
        time_lag_ms: None,
        time_lag_certainty: None,
        pace: Pace::default(),
        status: Status::Unknown,
        since: None,
        reason: "".into(),
        error: None,
        owner,
        waiting_since: None,
        last_commit_at: None,
        commit_metadata: None,
    }
}
