//! The unsealed polls of a segment, in memory: the same deltas as its frames, arranged by series.

use std::collections::BTreeMap;

use tidemark_core::{Observation, Snapshot};

use crate::error::{Error, Result};
use crate::format::flatten::flatten;
use crate::format::frame::{Frame, Poll};
use crate::format::row::{Delta, Row, SeriesKey};
use crate::format::track::Track;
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
    last: Row,
    changes: Changes,
}

/// A series' deltas, each after the number of its poll, a few bytes for each figure that changed.
#[derive(Clone, Default)]
pub struct Changes(Vec<u8>);

impl Changes {
    fn push(&mut self, poll: u32, delta: &Delta) -> Result<()> {
        // Doubling would leave a quarter of a large head unused.
        if self.0.capacity() - self.0.len() < 256 {
            self.0.reserve_exact(256 + self.0.len() / 8);
        }
        postcard::to_io(&(poll, delta), &mut self.0).map(drop).map_err(Error::encoding)
    }

    fn deltas(&self) -> impl Iterator<Item = (u32, Delta)> {
        let mut rest = self.0.as_slice();
        std::iter::from_fn(move || {
            let (delta, after) = postcard::take_from_bytes(rest).ok()?;
            rest = after;
            Some(delta)
        })
    }

    pub fn track(&self) -> Track {
        let mut track = Track::default();
        self.deltas().for_each(|(poll, delta)| track.push(poll, delta));
        track
    }

    pub fn row_at(&self, poll: u32) -> Row {
        let mut row = Row::default();
        self.deltas().take_while(|(at, _)| *at <= poll).for_each(|(_, delta)| row.apply(&delta));
        row
    }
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
        let nothing = Row::default();
        flatten(snapshot, |key, row| match self.numbers.get(&key) {
            Some(&number) => {
                present[number as usize] = true;
                let last = &self.series[number as usize].last;
                frame.changes.extend((*last != row).then(|| (number, last.delta_to(&row))));
            }
            None => {
                frame.changes.push(((self.series.len() + frame.new_series.len()) as u32, nothing.delta_to(&row)));
                frame.new_series.push(key);
            }
        })?;
        let gone =
            (0..).zip(&self.series).filter(|(number, series)| !present[*number as usize] && !series.last.is_empty());
        frame.changes.extend(gone.map(|(number, series)| (number, series.last.delta_to(&nothing))));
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
            series.last.apply(delta);
            series.changes.push(self.polls.len() as u32, delta)?;
        }
        self.polls.push(frame.poll);
        Ok(())
    }

    /// The observation of the last poll.
    pub fn observation(&self) -> Result<Observation> {
        let at = self.polls.last().ok_or(Error::Damaged("a segment has no poll"))?.at;
        unflatten::observation(at, self.numbers.iter().map(|(key, number)| (key, &self.series[*number as usize].last)))
    }

    /// Frees what only appending needs.
    pub fn close(&mut self) {
        self.series.iter_mut().for_each(|series| series.last = Row::default());
    }

    /// A copy of every series that a group's figures rest on.
    pub fn group_series(&self) -> BTreeMap<SeriesKey, Changes> {
        self.series(..).map(|(key, changes)| (key.clone(), changes.clone())).collect()
    }

    pub fn series(&self, keys: impl std::ops::RangeBounds<SeriesKey>) -> impl Iterator<Item = (&SeriesKey, &Changes)> {
        self.numbers.range(keys).map(|(key, number)| (key, &self.series[*number as usize].changes))
    }
}
