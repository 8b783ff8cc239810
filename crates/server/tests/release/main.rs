//! Checks the promises made to users of release `e3062f0`: its database opens whole, and its interface still exists.
//!
//! The files in `e3062f0/` were recorded from that release's binary by `record.rs`. Never edit them.

mod database;
mod interface;
mod record;
mod setup;
