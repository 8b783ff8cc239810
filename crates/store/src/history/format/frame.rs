//! A frame, which is one poll as it is first stored, and the encoding of a segment's poll times.

use serde::{Deserialize, Serialize};
use tidemark_types::Millis;

use super::delta::Delta;
use super::row::SeriesKey;
use crate::blob;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Poll {
    pub at: Millis,
    /// The time of the previous poll. `None` after a restart, a failed poll or a long pause.
    pub follows: Option<Millis>,
}

/// What changed since the previous frame. The first frame of a segment starts from empty rows, so it is complete.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub poll: Poll,
    /// Series are numbered from 0 in the order in which the segment's frames introduce them.
    pub new_series: Vec<SeriesKey>,
    pub changes: Vec<(u32, Delta)>,
}

/// Each time is stored as its difference from the time of the previous poll.
pub fn encode_polls(polls: &[Poll]) -> Result<Vec<u8>> {
    let relative = polls.iter().scan(0, |last: &mut Millis, poll| {
        let before = std::mem::replace(last, poll.at);
        Some(Poll {
            at: poll.at.wrapping_sub(before),
            follows: poll.follows.map(|follows| follows.wrapping_sub(before)),
        })
    });
    blob::encode(&relative.collect::<Vec<_>>())
}

pub fn decode_polls(bytes: &[u8]) -> Result<Vec<Poll>> {
    let absolute = blob::decode::<Vec<Poll>>(bytes)?.into_iter().scan(0, |last: &mut Millis, poll| {
        let follows = poll.follows.map(|follows| follows.wrapping_add(*last));
        *last = last.wrapping_add(poll.at);
        Some(Poll { at: *last, follows })
    });
    Ok(absolute.collect())
}
