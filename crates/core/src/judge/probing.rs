//! Which probes would sharpen the figures, most useful first.

use std::cmp::Reverse;
use std::collections::HashSet;

use tidemark_types::{Certainty, MINUTE, Millis, Name, Partition, Status};

use super::backlog::Unread;
use crate::{Cursor, Log, Offset, Probe};

/// Compaction may remove what a probe counted.
const RECOUNT_AFTER: Millis = 10 * MINUTE;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProbeRequest {
    pub topic: Name,
    pub partition: i32,
    pub from: Offset,
    pub to: Offset,
    pub reads_uncommitted: bool,
    /// Stop after this many records.
    pub records: i64,
}

impl ProbeRequest {
    pub const MAX_IN_ROUND: usize = 500;
    pub const MAX_RECORDS: i64 = 1_000;
    pub const MAX_BYTES: usize = 1 << 20;

    /// `None` if a reader at that commit has nothing ahead of it.
    pub fn for_next_record(topic: &Name, partition: i32, log: Log, committed: Offset) -> Option<Self> {
        let Unread { from, horizon: to, reads_uncommitted } = Unread::of(log, committed);
        (from < to).then(|| Self { topic: topic.clone(), partition, from, to, reads_uncommitted, records: 1 })
    }
}

/// In order of usefulness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    /// Nothing readable has been found yet, so the answer may change the status.
    Verdict,
    /// A timestamp for a record older than the history.
    Age,
    Recount,
    Leftover,
}

type Order = (Use, Reverse<Millis>);

#[derive(Default)]
pub struct Wishes {
    wanted: Vec<(Order, ProbeRequest)>,
    /// A round is full of those that come before this.
    cutoff: Option<Order>,
}

impl Wishes {
    pub fn consider(&mut self, verdict: &Partition, cursor: &Cursor, log: Log, has_moved: bool, now: Millis) {
        let Some(committed) = cursor.committed.filter(|_| verdict.backlog > Some(0)) else { return };
        let unread = Unread::of(log, committed);
        let last = cursor.probe.as_deref();
        let wanted = match last.filter(|probe| unread.is_covered_by(probe)) {
            _ if unread.from >= unread.horizon => None,
            Some(probe) => repeat(probe, &unread, now),
            None if !has_moved => Some(Use::Verdict),
            None => (verdict.time_lag_certainty > Some(Certainty::Measured)).then_some(Use::Age),
        };
        let Some(purpose) = wanted else { return };
        let request = ProbeRequest {
            topic: verdict.topic.clone(),
            partition: verdict.partition,
            from: unread.from,
            to: unread.horizon,
            reads_uncommitted: unread.reads_uncommitted,
            records: if purpose == Use::Age { 1 } else { ProbeRequest::MAX_RECORDS },
        };
        let purpose = if verdict.status == Status::Abandoned { Use::Leftover } else { purpose };
        let neglected_for = now - last.map_or(verdict.waiting_since.unwrap_or(now), |probe| probe.at);
        let order = (purpose, Reverse(neglected_for));
        if self.cutoff.is_none_or(|cutoff| order < cutoff) {
            self.wanted.push((order, request));
        }
        if self.wanted.len() >= 8 * ProbeRequest::MAX_IN_ROUND {
            self.keep_most_useful();
        }
    }

    /// Groups that stand at the same offset share one probe.
    fn keep_most_useful(&mut self) {
        self.wanted.sort_by_key(|(order, _)| *order);
        let mut asked = HashSet::new();
        self.wanted.retain(|(_, request)| asked.insert((request.topic.clone(), request.partition, request.from)));
        self.wanted.truncate(ProbeRequest::MAX_IN_ROUND);
        self.cutoff = self.wanted.get(ProbeRequest::MAX_IN_ROUND - 1).map(|(order, _)| *order);
    }

    pub fn most_useful_first(mut self) -> Vec<ProbeRequest> {
        self.keep_most_useful();
        self.wanted.into_iter().map(|(_, request)| request).collect()
    }
}

fn repeat(probe: &Probe, unread: &Unread, now: Millis) -> Option<Use> {
    let left_over = unread.horizon - probe.to;
    // A probe that stopped at its limit would only stop there again, and so would one of a far longer stretch.
    let can_finish = left_over > 0 && probe.readable + left_over <= ProbeRequest::MAX_RECORDS;
    match probe.readable {
        0 if left_over > 0 => Some(Use::Verdict),
        _ if can_finish || now - probe.at >= RECOUNT_AFTER => Some(Use::Recount),
        _ => None,
    }
}
