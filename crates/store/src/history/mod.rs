//! The history of each cluster's polls.
//!
//! A poll becomes one *row* for each *series*. What changed since the previous poll is stored at once as a *frame*.
//! The polls of about an hour form a *segment*. Until a segment is sealed, its polls are also in memory, as a *head*.
//! Sealing turns each series into a *chunk*, adds its samples to the *rollups*, and deletes the frames.
//!
//! `read` and `write` use `cluster`, `head` and `tables`, and all of those use `format`.

pub mod cluster;
mod delta_log;
pub mod format;
pub mod head;
pub mod read;
pub mod tables;
#[cfg(test)]
mod tests;
pub mod write;
