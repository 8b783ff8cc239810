//! As many rows as are worked on at a time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tidemark_types::{HOUR, Millis, Name};

use crate::history::POLLS_IN_SEGMENT;

/// What bounds an import's memory.
const MAX_READINGS: usize = 1_000_000;

/// A row, without its group and time.
#[derive(Clone, Debug)]
pub struct Reading {
    pub topic: Name,
    pub partition: i32,
    /// Negative where there was none; so is `end`.
    pub committed: i64,
    pub end: i64,
    pub owner: Option<Name>,
}

/// One group's rows of one moment.
pub(super) struct Pass {
    pub at: Millis,
    pub follows: Option<Millis>,
    pub readings: Vec<Reading>,
}

/// Every row of some time within one clock hour.
#[derive(Default)]
pub struct Window {
    pub(super) groups: BTreeMap<Name, Vec<Pass>>,
    period: Option<RangeInclusive<Millis>>,
    readings: usize,
    most_passes: usize,
}

impl Window {
    /// Rows come in order of time, and those of one moment are never parted.
    pub fn has_room_at(&self, at: Millis) -> bool {
        let is_full = self.readings >= MAX_READINGS || self.most_passes >= POLLS_IN_SEGMENT;
        self.period.as_ref().is_none_or(|period| at == *period.end() || (at / HOUR == period.end() / HOUR && !is_full))
    }

    pub fn add(&mut self, group: Name, at: Millis, reading: Reading) {
        let passes = self.groups.entry(group).or_default();
        match passes.last_mut().filter(|pass| pass.at == at) {
            Some(pass) => pass.readings.push(reading),
            None => {
                let mut readings = Vec::with_capacity(passes.last().map_or(1, |pass| pass.readings.len()));
                readings.push(reading);
                passes.push(Pass { at, follows: None, readings });
            }
        }
        (self.readings, self.most_passes) = (self.readings + 1, self.most_passes.max(passes.len()));
        self.period = Some(self.period.as_ref().map_or(at, |period| *period.start())..=at);
    }

    /// `None` while it is empty.
    pub fn period(&self) -> Option<RangeInclusive<Millis>> {
        self.period.clone()
    }

    pub fn samples(&self) -> usize {
        self.readings
    }
}
