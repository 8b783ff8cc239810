//! How long the oldest unread record has waited.

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Millis};

use super::timeline::Bracket;
use crate::{Offset, Probe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeLag {
    pub wait: Millis,
    pub certainty: Certainty,
    /// The part of the wait that the history of the end bears out.
    pub witnessed: Millis,
}

impl TimeLag {
    pub const NONE: TimeLag = TimeLag { wait: 0, certainty: Certainty::Measured, witnessed: 0 };

    pub fn at_least(wait: Millis) -> Self {
        Self { wait, certainty: Certainty::LowerBound, witnessed: wait }
    }
}

/// The oldest unread record. It is remembered while the commit stands, so that neither the thinning of the
/// timeline nor compaction makes a wait look shorter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Oldest {
    /// The first unread offset, readable or not.
    pub from: Offset,
    pub offset: Offset,
    pub arrival: Bracket,
}

pub fn time_lag(oldest: Oldest, probe: Option<&Probe>, now: Millis, watch_limit: Millis) -> TimeLag {
    let Bracket { after, by, likely } = oldest.arrival;
    let stamp = probe.and_then(|probe| Some((probe, probe.first_offset?, probe.first_timestamp?)));
    let within_bracket = |time: Millis| time.clamp(after.unwrap_or(0).min(by), by);
    let witnessed = now - by;
    let estimate = |wait: Millis, certainty| TimeLag { wait: wait.max(witnessed), certainty, witnessed };
    match (likely, stamp) {
        (Some(likely), stamp) => {
            let own_stamp = stamp.filter(|&(_, offset, _)| offset == oldest.offset);
            let wait = now - own_stamp.map_or(likely, |(_, _, time)| within_bracket(time));
            TimeLag { wait, certainty: Certainty::Measured, witnessed: wait }
        }
        (None, Some((probe, offset, time))) if probe.from == oldest.from => {
            // One skipped offset is a transaction marker; more may have been records that are now compacted.
            let survivor = offset - oldest.from > 1;
            estimate(now - within_bracket(time), if survivor { Certainty::LowerBound } else { Certainty::Estimate })
        }
        // The commit has moved on since the probe, so give the wait as the probe found it.
        (None, Some((probe, _, time))) if probe.from < oldest.from && now - probe.at <= watch_limit => {
            estimate(probe.at - within_bracket(time), Certainty::Estimate)
        }
        (None, _) => TimeLag::at_least(witnessed),
    }
}
