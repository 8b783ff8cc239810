//! A head: the polls of an unsealed segment in memory. It holds the same deltas as the frames, arranged by series.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use tidemark_core::{Observation, Snapshot};

use super::delta_log::DeltaLog;
use super::format::delta::Delta;
use super::format::frame::{Frame, Poll};
use super::format::row::{Row, SeriesKey};
use super::format::series::{read_observation, write_rows};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Head {
    pub first_seq: i64,
    pub polls: Vec<Poll>,
    /// Each series' index in `series`, which is also its number in the frames.
    numbers: BTreeMap<SeriesKey, u32>,
    series: Vec<HeadSeries>,
}

#[derive(Default)]
struct HeadSeries {
    /// The latest row, packed as a delta from an empty row.
    last_row: Delta,
    log: DeltaLog,
}

pub type EmitRow<'a> = &'a mut dyn FnMut(SeriesKey, Row) -> Result<()>;

impl Head {
    pub fn new(first_seq: i64) -> Self {
        Self { first_seq, ..Self::default() }
    }

    pub fn next_seq(&self) -> i64 {
        self.first_seq + self.polls.len() as i64
    }

    /// Adds a poll, and returns the frame to store for it. After an error, do not append to this head again.
    pub fn append(&mut self, poll: Poll, snapshot: &Snapshot) -> Result<Frame> {
        self.append_rows(poll, |emit| write_rows(snapshot, emit))
    }

    /// Like `append`, with the rows that `write` emits. A series that gets no row does not exist at this poll.
    pub fn append_rows(&mut self, poll: Poll, write: impl FnOnce(EmitRow<'_>) -> Result<()>) -> Result<Frame> {
        let mut frame = Frame { poll, new_series: Vec::new(), changes: Vec::new() };
        let mut has_row = vec![false; self.series.len()];
        let emit: EmitRow<'_> = &mut |key, row| {
            let number = match self.numbers.get(&key) {
                Some(&number) => number,
                None => {
                    frame.new_series.push(key.clone());
                    has_row.push(false);
                    self.add_series(key)
                }
            };
            has_row[number as usize] = true;
            self.set_row(number, &row, &mut frame)
        };
        write(emit)?;
        for (number, _) in (0..).zip(has_row).filter(|(_, has_row)| !has_row) {
            if self.series[number as usize].last_row != Delta::default() {
                self.set_row(number, &Row::default(), &mut frame)?;
            }
        }
        self.polls.push(poll);
        Ok(frame)
    }

    fn add_series(&mut self, key: SeriesKey) -> u32 {
        let number = self.series.len() as u32;
        // Doubling would leave up to half of a large head's list unused.
        if self.series.len() == self.series.capacity() {
            self.series.reserve_exact(self.series.len() / 8 + 16);
        }
        self.series.push(HeadSeries::default());
        self.numbers.insert(key, number);
        number
    }

    /// Packs the row once: the packed form both shows whether the row changed, and becomes the series' latest row.
    fn set_row(&mut self, number: u32, row: &Row, frame: &mut Frame) -> Result<()> {
        let series = &mut self.series[number as usize];
        let packed = Delta::from_row(row);
        if packed != series.last_row {
            let is_new = series.last_row == Delta::default();
            let delta = if is_new { packed.clone() } else { series.last_row.to_row().delta_to(row) };
            series.log.push(self.polls.len() as u32, &delta)?;
            series.last_row = packed;
            frame.changes.push((number, delta));
        }
        Ok(())
    }

    /// Adds a poll that was read from the database.
    pub fn apply_frame(&mut self, frame: &Frame) -> Result<()> {
        let series_count = self.series.len() + frame.new_series.len();
        if frame.changes.iter().any(|(number, _)| *number as usize >= series_count) {
            return Err(Error::Damaged("a frame changes a series that its segment does not have"));
        }
        self.numbers.extend(frame.new_series.iter().cloned().zip(self.series.len() as u32..));
        self.series.resize_with(series_count, HeadSeries::default);
        for (number, delta) in &frame.changes {
            let series = &mut self.series[*number as usize];
            let mut row = series.last_row.to_row();
            row.apply(delta);
            series.last_row = Delta::from_row(&row);
            series.log.push(self.polls.len() as u32, delta)?;
        }
        self.polls.push(frame.poll);
        Ok(())
    }

    pub fn last_observation(&self) -> Result<Observation> {
        let at = self.polls.last().ok_or(Error::Damaged("a segment has no poll"))?.at;
        let rows = self.numbers.iter().map(|(key, number)| (key, self.series[*number as usize].last_row.to_row()));
        read_observation(at, rows)
    }

    /// Frees the memory that only appending needs.
    pub fn close(&mut self) {
        self.series.iter_mut().for_each(|series| series.last_row = Delta::default());
    }

    pub fn series(&self, keys: impl RangeBounds<SeriesKey>) -> impl Iterator<Item = (&SeriesKey, &DeltaLog)> {
        self.numbers.range(keys).map(|(key, number)| (key, &self.series[*number as usize].log))
    }
}
