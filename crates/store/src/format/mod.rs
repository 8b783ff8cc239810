//! The stored bytes, with no SQL. Any change here is a change of format: see `docs/storage.md`.

pub mod blob;
pub mod chunk;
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
pub mod track;
pub mod unflatten;
mod waits;
