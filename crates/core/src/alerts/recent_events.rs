//! The events of one group that rules read.

use tidemark_types::{Event, EventKind, HOUR, Millis, Name, SkipCause};

use super::PlannedChange;

/// The kinds of event that rules and resolutions read. A backtest must pass these on from history.
pub const EVALUATED_EVENT_KINDS: [EventKind; 4] =
    [EventKind::Rewind, EventKind::Skip, EventKind::Rebalance, EventKind::TopicDropped];

/// The longest period over which a rule may count rebalances.
const MAX_REBALANCE_WINDOW: Millis = HOUR;

#[derive(Default)]
pub struct RebalanceLog {
    times: Vec<Millis>,
    /// The first poll that was recorded. Earlier rebalances are unknown.
    recorded_since: Option<Millis>,
}

impl RebalanceLog {
    pub fn record(&mut self, at: Millis, events: &[Event]) {
        self.recorded_since.get_or_insert(at);
        if events.iter().any(|event| event.kind == EventKind::Rebalance) && self.times.last() < Some(&at) {
            self.times.retain(|time| at - time < MAX_REBALANCE_WINDOW);
            self.times.push(at);
        }
    }
}

#[derive(Clone, Copy)]
pub struct RecentEvents<'a> {
    pub at: Millis,
    /// The group's events at this poll.
    pub events: &'a [Event],
    /// If set, only this topic's events count.
    pub topic: Option<&'a Name>,
    pub rebalances: &'a RebalanceLog,
    pub planned: &'a PlannedChange,
}

impl<'a> RecentEvents<'a> {
    pub fn find(&self, kinds: &[EventKind]) -> Option<&'a Event> {
        let is_in_topic = |event: &Event| self.topic.is_none_or(|topic| event.topic.as_ref() == Some(topic));
        self.events.iter().find(|event| kinds.contains(&event.kind) && is_in_topic(event))
    }

    pub fn find_unplanned_skip(&self) -> Option<&'a Event> {
        self.events.iter().find(|event| {
            let Some((topic, skip)) = event.topic.as_ref().zip(event.skip.as_ref()) else { return false };
            skip.cause != SkipCause::Expired
                && !skip.ranges.iter().all(|range| self.planned.writes(topic, range.partition, range.to, self.at))
        })
    }

    /// This is a lower bound until [`Self::has_recorded`] the whole period.
    pub fn count_rebalances(&self, period: Millis) -> usize {
        self.rebalances.times.iter().filter(|time| self.at - **time < period).count()
    }

    pub fn has_recorded(&self, period: Millis) -> bool {
        self.rebalances.recorded_since.is_some_and(|since| self.at - since >= period)
    }
}
