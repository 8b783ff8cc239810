//! What each receiver has been told, and what it must be told next.

mod all_queues;
mod context;
mod digest;
mod queue;
mod record;
mod released;

pub use self::all_queues::{Outbox, Outgoing};
pub use self::context::{Context, OpenAlerts};
pub use self::queue::Queue;
pub use self::record::NotificationRecord;
pub use self::released::ReleasedQueueEntry;
