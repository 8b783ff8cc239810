//! Each receiver's queue: which notification is sent next, and when a failed one is tried again.

mod all_queues;
mod digest;
mod outcome;
mod queue;

pub use self::all_queues::{Outbox, Outgoing};
pub use self::outcome::{SendFailure, SendOutcome};
pub use self::queue::Queue;
