//! The deltas of one series in a head, compressed in memory.

use super::format::decoded::DecodedSeries;
use super::format::delta::Delta;
use super::format::row::Row;
use crate::blob;
use crate::error::{Error, Result};

/// Fewer bytes would not repay the header of a zstd frame. More would cost memory in every series.
const MAX_TAIL_BYTES: usize = 400;

/// A sequence of postcard `(poll index, Delta)` pairs.
#[derive(Clone, Default)]
pub struct DeltaLog {
    /// The older pairs, as zstd frames.
    compressed: Vec<u8>,
    decompressed_len: usize,
    /// The latest pairs, not compressed.
    tail: Vec<u8>,
}

impl DeltaLog {
    pub fn push(&mut self, poll: u32, delta: &Delta) -> Result<()> {
        let bytes = postcard::to_stdvec(&(poll, delta)).map_err(Error::encoding)?;
        if self.tail.len() + bytes.len() <= MAX_TAIL_BYTES {
            extend_sparingly(&mut self.tail, &bytes);
        } else {
            let plain = [self.tail.as_slice(), bytes.as_slice()].concat();
            extend_sparingly(&mut self.compressed, &blob::compress(&plain)?);
            self.decompressed_len += plain.len();
            self.tail = Vec::new();
        }
        Ok(())
    }

    fn deltas(&self) -> impl Iterator<Item = (u32, Delta)> {
        let mut bytes = blob::decompress(&self.compressed, self.decompressed_len)
            .expect("this process compressed these bytes, and they stayed in memory");
        bytes.extend(&self.tail);
        let mut remaining = bytes.len();
        std::iter::from_fn(move || {
            let (delta, rest) = postcard::take_from_bytes(&bytes[bytes.len() - remaining..]).ok()?;
            remaining = rest.len();
            Some(delta)
        })
    }

    pub fn decode(&self) -> DecodedSeries {
        let mut series = DecodedSeries::default();
        self.deltas().for_each(|(poll, delta)| series.push(poll, delta));
        series
    }

    pub fn row_at(&self, poll: u32) -> Row {
        let mut row = Row::default();
        self.deltas().take_while(|(index, _)| *index <= poll).for_each(|(_, delta)| row.apply(&delta));
        row
    }
}

/// Grows the vector by an eighth. Doubling would leave a quarter of a large head's memory unused.
fn extend_sparingly(bytes: &mut Vec<u8>, more: &[u8]) {
    if bytes.capacity() - bytes.len() < more.len() {
        bytes.reserve_exact(more.len() + bytes.len() / 8);
    }
    bytes.extend(more);
}
