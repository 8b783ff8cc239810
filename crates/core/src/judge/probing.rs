//! Chooses the probes that would make the figures more exact, most useful first.

use std::cmp::Reverse;
use std::collections::HashSet;

use tidemark_types::{Certainty, MINUTE, Millis, Name, Partition, Status};

use super::backlog::UnreadRange;
use crate::{GroupPartition, LogOffsets, Offset, Probe};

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
    pub max_records: i64,
}

impl ProbeRequest {
    pub const MAX_PER_ROUND: usize = 500;
    pub const MAX_RECORDS: i64 = 1_000;
    pub const MAX_BYTES: usize = 1 << 20;

    /// `None` if a consumer at `committed` has nothing to read.
    pub fn for_next_record(topic: &Name, partition: i32, log: LogOffsets, committed: Offset) -> Option<Self> {
        let UnreadRange { from, to, reads_uncommitted } = UnreadRange::new(log, committed);
        (from < to).then(|| Self { topic: topic.clone(), partition, from, to, reads_uncommitted, max_records: 1 })
    }
}

/// Why a probe is needed, most useful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    /// Nothing readable has been found yet, so the result may change the status.
    Verdict,
    /// Reads the timestamp of a record that is older than the timeline.
    Age,
    /// Completes or renews an earlier count.
    Recount,
    /// Any probe of an abandoned partition.
    Abandoned,
}

/// The lowest value goes first. For one purpose, that is the partition that has waited longest for a probe.
type Priority = (Purpose, Reverse<Millis>);

#[derive(Default)]
pub struct ProbePlanner {
    requests: Vec<(Priority, ProbeRequest)>,
    /// Once a round is full, the priority of its last request. A request must come before this to be added.
    cutoff: Option<Priority>,
}

impl ProbePlanner {
    pub fn consider(
        &mut self,
        verdict: &Partition,
        position: &GroupPartition,
        log: LogOffsets,
        has_moved: bool,
        now: Millis,
    ) {
        let Some(committed) = position.committed.filter(|_| verdict.backlog > Some(0)) else { return };
        let unread = UnreadRange::new(log, committed);
        let last_probe = position.probe.as_deref();
        let purpose = match last_probe.filter(|probe| unread.is_covered_by(probe)) {
            _ if unread.from >= unread.to => None,
            Some(probe) => purpose_of_repeat(probe, &unread, now),
            None if !has_moved => Some(Purpose::Verdict),
            None => (verdict.time_lag_certainty > Some(Certainty::Measured)).then_some(Purpose::Age),
        };
        let Some(purpose) = purpose else { return };
        let request = ProbeRequest {
            topic: verdict.topic.clone(),
            partition: verdict.partition,
            from: unread.from,
            to: unread.to,
            reads_uncommitted: unread.reads_uncommitted,
            max_records: if purpose == Purpose::Age { 1 } else { ProbeRequest::MAX_RECORDS },
        };
        let purpose = if verdict.status == Status::Abandoned { Purpose::Abandoned } else { purpose };
        let unprobed_for = now - last_probe.map_or(verdict.waiting_since.unwrap_or(now), |probe| probe.at);
        let priority = (purpose, Reverse(unprobed_for));
        if self.cutoff.is_none_or(|cutoff| priority < cutoff) {
            self.requests.push((priority, request));
        }
        if self.requests.len() >= 8 * ProbeRequest::MAX_PER_ROUND {
            self.keep_most_useful();
        }
    }

    /// Groups at the same offset share one probe.
    fn keep_most_useful(&mut self) {
        self.requests.sort_by_key(|(priority, _)| *priority);
        let mut seen = HashSet::new();
        self.requests.retain(|(_, request)| seen.insert((request.topic.clone(), request.partition, request.from)));
        self.requests.truncate(ProbeRequest::MAX_PER_ROUND);
        self.cutoff = self.requests.get(ProbeRequest::MAX_PER_ROUND - 1).map(|(priority, _)| *priority);
    }

    pub fn into_requests(mut self) -> Vec<ProbeRequest> {
        self.keep_most_useful();
        self.requests.into_iter().map(|(_, request)| request).collect()
    }
}

fn purpose_of_repeat(probe: &Probe, unread: &UnreadRange, now: Millis) -> Option<Purpose> {
    let unprobed = unread.to - probe.to;
    // Probe again early only if the whole range fits in one probe. A longer range would stop at the limit again.
    let can_finish = unprobed > 0 && probe.readable + unprobed <= ProbeRequest::MAX_RECORDS;
    match probe.readable {
        0 if unprobed > 0 => Some(Purpose::Verdict),
        _ if can_finish || now - probe.at >= RECOUNT_AFTER => Some(Purpose::Recount),
        _ => None,
    }
}
