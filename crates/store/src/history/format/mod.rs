//! The stored bytes, with no SQL. Any change here is a change of format: see `docs/storage.md`.

pub mod blob;
mod cells;
pub mod chunk;
pub mod delta;
mod dense;
pub mod fields;
pub mod flatten;
pub mod frame;
pub mod recall;
pub mod rollup;
pub mod row;
pub mod sightings;
#[cfg(test)]
mod tests;
pub mod time_lag;
pub mod track;
pub mod unflatten;
mod waits;

/// Runs every decoder on some bytes, for fuzzers. The bytes get a right checksum, or none would get past it.
pub fn decode_anything(bytes: &[u8]) {
    let Some((polls, payload)) = bytes.split_first() else { return };
    let (blob, polls) = (
        blob::wrap(false, payload),
        Vec::from_iter((0..i64::from(*polls)).map(|at| frame::Poll { at, follows: None })),
    );
    let logs = chunk::decode(&blob, polls.len()).unwrap_or_default();
    chunk::decode_cursors(&blob, &logs, &polls).ok();
    chunk::decode_row(&blob, polls.len(), polls.len() as u32 / 2).ok();
    rollup::decode(&blob).ok();
    frame::decode_polls(&blob).ok();
}
