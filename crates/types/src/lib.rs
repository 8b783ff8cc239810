//! What crosses the wire between server and browser. Builds for wasm and knows no other crate.
//!
//! Times are epoch milliseconds, and unknown is `None`, never zero.

mod access;
mod alert;
mod change;
mod cluster;
mod delivery;
mod error;
mod event;
mod group;
mod heat_map;
mod history;
mod listing;
pub mod operations;
mod partition;
pub mod paths;
mod status;
mod topic;
mod topology;
pub mod words;

pub use access::*;
pub use alert::*;
pub use change::*;
pub use cluster::*;
pub use delivery::*;
pub use error::*;
pub use event::*;
pub use group::*;
pub use heat_map::*;
pub use history::*;
pub use listing::*;
pub use partition::*;
pub use status::*;
pub use topic::*;
pub use topology::*;

/// A name from Kafka or from the settings. It may hold any text, and is shared rather than copied.
pub type Name = std::sync::Arc<str>;
/// A moment in epoch milliseconds, or a span in milliseconds.
pub type Millis = i64;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
