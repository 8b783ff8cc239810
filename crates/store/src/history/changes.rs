//! One series' deltas in a head.

use crate::error::{Error, Result};
use crate::format::blob;
use crate::format::delta::Delta;
use crate::format::row::Row;
use crate::format::track::Track;

/// Less would not be worth a frame's header, and more is memory for every series.
const LONGEST_TAIL: usize = 400;

/// Each delta follows the number of its poll. All but the latest are compressed.
#[derive(Clone, Default)]
pub struct Changes {
    frames: Vec<u8>,
    size_of_frames: usize,
    tail: Vec<u8>,
}

impl Changes {
    pub fn push(&mut self, poll: u32, delta: &Delta) -> Result<()> {
        let bytes = postcard::to_stdvec(&(poll, delta)).map_err(Error::encoding)?;
        if self.tail.len() + bytes.len() <= LONGEST_TAIL {
            append(&mut self.tail, &bytes);
        } else {
            let plain = [std::mem::take(&mut self.tail), bytes].concat();
            append(&mut self.frames, &blob::pack(&plain)?);
            self.size_of_frames += plain.len();
        }
        Ok(())
    }

    fn deltas(&self) -> impl Iterator<Item = (u32, Delta)> {
        let mut bytes = blob::unpack_frames(&self.frames, self.size_of_frames).expect("they never left memory");
        bytes.extend(&self.tail);
        let mut left = bytes.len();
        std::iter::from_fn(move || {
            let (delta, rest) = postcard::take_from_bytes(&bytes[bytes.len() - left..]).ok()?;
            left = rest.len();
            Some(delta)
        })
    }

    pub fn track(&self) -> Track {
        let mut track = Track::default();
        self.deltas().for_each(|(poll, delta)| track.push(poll, delta));
        track
    }

    pub fn row_at(&self, poll: u32) -> Row {
        let mut row = Row::default();
        self.deltas().take_while(|(at, _)| *at <= poll).for_each(|(_, delta)| row.apply(&delta));
        row
    }
}

/// Doubling would leave a quarter of a large head unused.
fn append(bytes: &mut Vec<u8>, more: &[u8]) {
    if bytes.capacity() - bytes.len() < more.len() {
        bytes.reserve_exact(more.len() + bytes.len() / 8);
    }
    bytes.extend(more);
}
