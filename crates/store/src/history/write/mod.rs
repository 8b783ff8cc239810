//! Writes history. For each poll the caller runs `append` (memory), `save` (frames) and `maintain` (seal and expire).

mod append;
pub mod encode;
mod maintain;
mod save;
pub mod seal;
