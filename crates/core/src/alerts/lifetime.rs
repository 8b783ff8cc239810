//! Tells a group that is in real use from one that was used for a moment, such as that of a console consumer.

use tidemark_types::{MINUTE, Millis};

use super::RuleInputs;

/// A group that was in use for less time than this may vanish without an alert.
const MIN_USE: Millis = 10 * MINUTE;
/// `kafka-console-consumer` invents a group with this prefix for each run.
const CONSOLE_PREFIX: &str = "console-consumer-";

#[derive(Clone, Copy)]
pub enum Lifetime {
    /// The group has been in use for long enough, or it existed before the first poll, so its age is unknown.
    Established,
    New {
        first_seen_at: Option<Millis>,
        last_lag: Option<i64>,
    },
}

impl Lifetime {
    pub const NEW: Lifetime = Lifetime::New { first_seen_at: None, last_lag: None };

    /// `appeared` is whether an earlier poll did not have the group.
    pub fn new(group: &str, appeared: bool) -> Self {
        if appeared || group.starts_with(CONSOLE_PREFIX) { Self::NEW } else { Lifetime::Established }
    }

    /// A group is in use while it has members or its lag falls.
    pub fn observe(&mut self, at: Millis, inputs: &RuleInputs) {
        let Lifetime::New { first_seen_at, last_lag } = self else { return };
        let has_read = inputs.lag.zip(std::mem::replace(last_lag, inputs.lag)).is_some_and(|(lag, last)| lag < last);
        let age = at - *first_seen_at.get_or_insert(at);
        if age >= MIN_USE && (has_read || inputs.members > Some(0)) {
            *self = Lifetime::Established;
        }
    }

    pub fn is_established(self) -> bool {
        matches!(self, Lifetime::Established)
    }
}
