//! The record of what a receiver has been told, and the rules for what it must be told next.

mod context;
mod record;
mod released;

pub use self::context::{Context, OpenAlerts};
pub use self::record::{Due, NotificationRecord, has_same_subject, is_over};
pub use self::released::{ReleasedQueueEntry, upgrade};
