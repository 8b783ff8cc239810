//! Computes how long the oldest unread record has waited.

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Millis};

use super::context::PollContext;
use super::timeline::Arrival;
use crate::{Offset, Probe};

/// The start of 2011, before Kafka's first release. An earlier timestamp is no time of arrival. Most often its producer
/// gave seconds in place of milliseconds.
const EARLIEST_TIMESTAMP: Millis = 1_293_840_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeLag {
    pub wait: Millis,
    pub certainty: Certainty,
    /// The part of the wait that the timeline of end offsets confirms.
    pub confirmed: Millis,
}

impl TimeLag {
    pub const NONE: TimeLag = TimeLag { wait: 0, certainty: Certainty::Measured, confirmed: 0 };

    pub fn at_least(wait: Millis) -> Self {
        Self { wait, certainty: Certainty::LowerBound, confirmed: wait }
    }
}

/// The oldest unread record. The judge keeps it until the commit moves, so that neither compaction nor a sample
/// dropped from the timeline makes a wait look shorter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OldestUnread {
    /// The first unread offset, readable or not.
    pub from: Offset,
    pub offset: Offset,
    pub arrival: Arrival,
}

impl OldestUnread {
    /// Whether a probe shows that the offset holds a transaction marker or an aborted record, for which nobody waits.
    /// Compaction leaves such a gap too, but only among older records, and never up to the end of a probe, and not in a
    /// retry topic.
    pub(super) fn was_no_record(&self, probe: Option<&Probe>, context: &PollContext) -> bool {
        let usual_age = context.commit_interval + context.max_poll_gap;
        probe.is_some_and(|probe| {
            let is_in_gap = probe.from == self.from && self.offset < probe.first_offset.unwrap_or(probe.to);
            is_in_gap
                && (probe.readable == 0
                    || context.expected_delay > 0
                    || self.arrival.after.is_some_and(|_| probe.at - self.arrival.by <= usual_age))
        })
    }
}

pub fn time_lag(oldest: OldestUnread, probe: Option<&Probe>, now: Millis, max_poll_gap: Millis) -> TimeLag {
    let Arrival { after, by, likely } = oldest.arrival;
    let probed = probe.and_then(|probe| Some((probe, probe.first_offset?, probe.first_timestamp?)));
    let probed = probed.filter(|&(_, _, time)| time >= EARLIEST_TIMESTAMP);
    let clamp_to_arrival = |time: Millis| time.clamp(after.unwrap_or(0).min(by), by);
    let confirmed = now - by;
    let estimate = |wait: Millis, certainty| TimeLag { wait: wait.max(confirmed), certainty, confirmed };
    match (likely, probed) {
        (Some(likely), probed) => {
            let probed_oldest = probed.filter(|&(_, offset, _)| offset == oldest.offset);
            let wait = now - probed_oldest.map_or(likely, |(_, _, time)| clamp_to_arrival(time));
            TimeLag { wait, certainty: Certainty::Measured, confirmed: wait }
        }
        (None, Some((probe, offset, time))) if probe.from == oldest.from => {
            // One skipped offset is a transaction marker; more may have been records that are now compacted.
            let may_be_compacted = offset - oldest.from > 1;
            estimate(
                now - clamp_to_arrival(time),
                if may_be_compacted { Certainty::LowerBound } else { Certainty::Estimate },
            )
        }
        // The commit has moved since the probe, so use the wait at the time of the probe.
        (None, Some((probe, _, time))) if probe.from < oldest.from && now - probe.at <= max_poll_gap => {
            estimate(probe.at - clamp_to_arrival(time), Certainty::Estimate)
        }
        (None, _) => TimeLag::at_least(confirmed),
    }
}
