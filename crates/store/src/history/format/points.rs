//! Reads a chart's samples out of tracks.

use tidemark_core::history::{Curve, sample};
use tidemark_types::{Millis, Point, Status};

use crate::format::blob::parse;
use crate::format::fields::{cursors, group, logs, status_code};
use crate::format::flatten::LogFacts;
use crate::format::frame::Poll;
use crate::format::rollup::committed;
use crate::format::row::{BLOCK, FACTS};
use crate::format::time_lag;
use crate::format::track::Track;

fn curve(polls: &[Poll], mut sample_at: impl FnMut(Millis) -> Option<Point>) -> Curve {
    let mut curve = Curve::default();
    for poll in polls {
        if let Some(point) = sample_at(poll.at) {
            curve.push(point, poll.follows);
        }
    }
    curve
}

pub fn of_group(track: &Track, polls: &[Poll]) -> Curve {
    let mut columns =
        [group::END, group::LAG, group::EXCESS, group::SUMMED_PARTITIONS].map(|field| track.values(field, 0));
    let mut time_lags = time_lag::OF_GROUP.in_track(track, 0, polls);
    curve(polls, |at| {
        let [end, lag, excess, summed] = columns.each_mut().map(|column| column.next().flatten());
        let figures = Figures {
            committed: committed(end, lag, excess),
            end,
            lag,
            time_lag: time_lags.next()?,
            partitions: summed? as u32,
            unknown: false,
        };
        lag.map(|_| figures.point(at))
    })
}

/// One partition, or a sum of them, at one poll.
#[derive(Clone, Copy, Default)]
struct Figures {
    committed: Option<i64>,
    end: Option<i64>,
    lag: Option<i64>,
    time_lag: Option<Millis>,
    partitions: u32,
    /// Some partition could not be read, which would make a sum of offsets dip.
    unknown: bool,
}

impl Figures {
    fn point(&self, at: Millis) -> Point {
        let whole = |figure: Option<i64>| figure.filter(|_| !self.unknown);
        Point {
            committed: whole(self.committed),
            end: whole(self.end),
            time_lag_ms: self.time_lag,
            partitions: self.partitions,
            ..sample(at, self.lag)
        }
    }
}

fn figures(cursors: &Track, logs: &Track, slot: usize, polls: &[Poll]) -> impl Iterator<Item = Figures> {
    let fields = [cursors::STATUS, cursors::COMMITTED, cursors::DONE_AHEAD];
    let mut columns = fields.map(|field| cursors.values(field, slot));
    logs.values(logs::END, slot).zip(time_lag::OF_CURSOR.in_track(cursors, slot, polls)).map(move |(end, time_lag)| {
        let [status, committed, done_ahead] = columns.each_mut().map(|column| column.next().flatten());
        let end = end.filter(|_| status.is_some());
        let lag =
            end.zip(committed).map(|(end, committed)| tidemark_core::lag(end, committed, done_ahead.unwrap_or(0)));
        Figures { committed, end, lag, time_lag, partitions: 1, unknown: status == Some(status_code(Status::Unknown)) }
    })
}

pub fn lags(cursors: &Track, logs: &Track, slot: usize, polls: &[Poll]) -> impl Iterator<Item = Option<i64>> {
    figures(cursors, logs, slot, polls).map(|seen| seen.lag)
}

pub fn of_partition(cursors: &Track, logs: &Track, partition: u32, polls: &[Poll]) -> Curve {
    let mut figures = figures(cursors, logs, partition as usize % BLOCK, polls);
    curve(polls, |at| Some(figures.next().filter(|seen| seen.end.is_some())?.point(at)))
}

/// A group's totals in one topic, added up block by block.
pub struct TopicSum(Vec<Figures>);

impl TopicSum {
    pub fn new(polls: usize) -> Self {
        Self(vec![Figures::default(); polls])
    }

    pub fn add(&mut self, cursors: &Track, logs: &Track, polls: &[Poll]) {
        for slot in (0..BLOCK).filter(|slot| cursors.has(cursors::STATUS, *slot)) {
            for (sum, seen) in self.0.iter_mut().zip(figures(cursors, logs, slot, polls)) {
                sum.unknown |= seen.unknown;
                if seen.lag.is_some() {
                    sum.partitions += 1;
                    (sum.committed, sum.end) = (plus(sum.committed, seen.committed), plus(sum.end, seen.end));
                    (sum.lag, sum.time_lag) = (plus(sum.lag, seen.lag), sum.time_lag.max(seen.time_lag));
                }
            }
        }
    }

    pub fn curve(&self, polls: &[Poll]) -> Curve {
        let mut sums = self.0.iter();
        curve(polls, |at| Some(sums.next().filter(|sum| sum.lag.is_some())?.point(at)))
    }
}

/// The sum of a topic's ends, added up block by block.
pub struct EndSum(Vec<Figures>);

impl EndSum {
    pub fn new(polls: usize) -> Self {
        Self(vec![Figures::default(); polls])
    }

    pub fn add(&mut self, logs: &Track) {
        for (index, (from, facts)) in logs.texts[FACTS].iter().enumerate() {
            let until = logs.texts[FACTS].get(index + 1).map_or(usize::MAX, |(next, _)| *next as usize);
            if parse::<LogFacts>(facts).is_ok_and(|(_, places)| places.iter().any(|(_, fault)| fault.is_some())) {
                self.0.iter_mut().take(until).skip(*from as usize).for_each(|sum| sum.unknown = true);
            }
        }
        for slot in (0..BLOCK).filter(|slot| logs.has(logs::END, *slot)) {
            for (sum, end) in self.0.iter_mut().zip(logs.values(logs::END, slot)) {
                sum.end = plus(sum.end, end);
                sum.partitions += u32::from(end.is_some());
            }
        }
    }

    pub fn curve(&self, polls: &[Poll]) -> Curve {
        let mut sums = self.0.iter();
        curve(polls, |at| Some(sums.next()?.point(at)).filter(|point| point.end.is_some()))
    }
}

fn plus(sum: Option<i64>, more: Option<i64>) -> Option<i64> {
    more.map(|more| more.saturating_add(sum.unwrap_or(0))).or(sum)
}
