//! One receiver's records, and its attempts to deliver them.

mod attempts;
mod health;
mod reconcile;
mod state;

pub use self::state::Queue;
