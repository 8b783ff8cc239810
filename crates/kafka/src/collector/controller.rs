//! Finds the cluster's controller from the ids in successive metadata responses.

use tidemark_core::BrokerId;

/// With more than one broker, this many equal ids in a row are too unlikely to be chance.
const MIN_POLLS_UNCHANGED: u32 = 20;

/// A KRaft cluster hides its controller from clients, and reports a random broker in its place.
#[derive(Default)]
pub struct ControllerTracker {
    reported: Option<BrokerId>,
    polls_unchanged: u32,
}

impl ControllerTracker {
    /// Records the id that this poll's metadata reports, and returns it if it can be trusted.
    pub fn update(&mut self, reported: Option<BrokerId>, brokers: usize) -> Option<BrokerId> {
        self.polls_unchanged = if reported == self.reported { self.polls_unchanged.saturating_add(1) } else { 1 };
        self.reported = reported;
        reported.filter(|_| brokers == 1 || self.polls_unchanged >= MIN_POLLS_UNCHANGED)
    }
}
