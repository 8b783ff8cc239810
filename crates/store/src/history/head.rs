//! The unsealed polls of a segment, in memory: the same deltas as its frames, arranged by series.

use std::collections::BTreeMap;

use tidemark_core::{Observation, Snapshot};

use crate::changes::Changes;
use crate::error::{Error, Result};
use crate::format::delta::Delta;
use crate::format::flatten::flatten;
use crate::format::frame::{Frame, Poll};
use crate::format::row::{Row, SeriesKey};
use crate::format::unflatten;

#[derive(Default)]
pub struct Head {
    pub first_seq: i64,
    pub polls: Vec<Poll>,
    numbers: BTreeMap<SeriesKey, u32>,
    series: Vec<Series>,
}

#[derive(Default)]
struct Series {
    /// The latest row, as a delta from nothing.
    last: Delta,
    changes: Changes,
}

impl Head {
    pub fn new(first_seq: i64) -> Self {
        Self { first_seq, ..Self::default() }
    }

    pub fn next_seq(&self) -> i64 {
        self.first_seq + self.polls.len() as i64
    }

    /// The frame that would take this head to the snapshot.
    pub fn frame_to(&self, snapshot: &Snapshot, poll: Poll) -> Result<Frame> {
        let mut frame = Frame { poll, new_series: Vec::new(), changes: Vec::new() };
        let mut present = vec![false; self.series.len()];
        flatten(snapshot, |key, row| match self.numbers.get(&key) {
            Some(&number) => {
                present[number as usize] = true;
                let last = &self.series[number as usize].last;
                frame.changes.extend((*last != Delta::to(&row)).then(|| (number, last.row().delta_to(&row))));
            }
            None => {
                frame.changes.push(((self.series.len() + frame.new_series.len()) as u32, Delta::to(&row)));
                frame.new_series.push(key);
            }
        })?;
        let gone = (0..)
            .zip(&self.series)
            .filter(|(number, series)| !present[*number as usize] && series.last != Delta::default());
        frame.changes.extend(gone.map(|(number, series)| (number, series.last.row().delta_to(&Row::default()))));
        Ok(frame)
    }

    pub fn apply(&mut self, frame: &Frame) -> Result<()> {
        let count = self.series.len() + frame.new_series.len();
        if frame.changes.iter().any(|(number, _)| *number as usize >= count) {
            return Err(Error::Damaged("a frame changes a series that it does not have"));
        }
        self.numbers.extend(frame.new_series.iter().cloned().zip(self.series.len() as u32..));
        self.series.resize_with(count, Series::default);
        for (number, delta) in &frame.changes {
            let series = &mut self.series[*number as usize];
            let mut row = series.last.row();
            row.apply(delta);
            series.last = Delta::to(&row);
            series.changes.push(self.polls.len() as u32, delta)?;
        }
        self.polls.push(frame.poll);
        Ok(())
    }

    /// The observation of the last poll.
    pub fn observation(&self) -> Result<Observation> {
        let at = self.polls.last().ok_or(Error::Damaged("a segment has no poll"))?.at;
        unflatten::observation(
            at,
            self.numbers.iter().map(|(key, number)| (key, self.series[*number as usize].last.row())),
        )
    }

    /// Frees what only appending needs.
    pub fn close(&mut self) {
        self.series.iter_mut().for_each(|series| series.last = Delta::default());
    }

    /// A copy of every series that a group's figures rest on.
    pub fn group_series(&self) -> BTreeMap<SeriesKey, Changes> {
        self.series(..).map(|(key, changes)| (key.clone(), changes.clone())).collect()
    }

    pub fn series(&self, keys: impl std::ops::RangeBounds<SeriesKey>) -> impl Iterator<Item = (&SeriesKey, &Changes)> {
        self.numbers.range(keys).map(|(key, number)| (key, &self.series[*number as usize].changes))
    }
}
