//! Coarse points as they are stored: as a chunk in which each point is a poll.

use serde::{Deserialize, Serialize};
use tidemark_core::history::{Curve, Run};
use tidemark_types::{Millis, Point};

use super::row::{Field, column};
use super::time_lag::{millis, whole_seconds};
use super::track::{Steps, Track};
use super::{blob, chunk};
use crate::error::{Error, Result};

const AT: Field = 0;
const END: Field = 1;
const LAG: Field = 2;
const LAG_MIN: Field = 3;
const LAG_MAX: Field = 4;
/// `committed + lag - end`
const EXCESS: Field = 5;
const TIME_LAG_S: Field = 6;
const PARTITIONS: Field = 7;

#[derive(Serialize, Deserialize)]
struct Rollup {
    /// Follows, from and to.
    runs: Vec<(Option<Millis>, Millis, Millis)>,
    points: u16,
    chunk: Vec<u8>,
}

fn excess(point: &Point) -> Option<i64> {
    Some(point.committed?.wrapping_add(point.lag.unwrap_or(0)).wrapping_sub(point.end.unwrap_or(0)))
}

pub fn committed(end: Option<i64>, lag: Option<i64>, excess: Option<i64>) -> Option<i64> {
    Some(excess?.wrapping_add(end.unwrap_or(0)).wrapping_sub(lag.unwrap_or(0)))
}

pub fn encode(curve: &Curve) -> Result<Vec<u8>> {
    let figure =
        |field, of: fn(&Point) -> Option<i64>| (column(field, 0), Steps::from_values(curve.points.iter().map(of)));
    let columns = [
        figure(AT, |point| Some(point.at)),
        figure(END, |point| point.end),
        figure(LAG, |point| point.lag),
        figure(LAG_MIN, |point| point.lag_min),
        figure(LAG_MAX, |point| point.lag_max),
        figure(EXCESS, excess),
        figure(TIME_LAG_S, |point| point.time_lag_ms.map(whole_seconds)),
        figure(PARTITIONS, |point| Some(point.partitions.into())),
    ];
    blob::encode(&Rollup {
        runs: curve.runs.iter().map(|run| (run.follows, run.from, run.to)).collect(),
        points: curve.points.len().try_into().map_err(Error::encoding)?,
        chunk: chunk::encode(&Track { columns: columns.into(), ..Track::default() }, curve.points.len())?,
    })
}

pub fn decode(bytes: &[u8]) -> Result<Curve> {
    let rollup: Rollup = blob::decode(bytes)?;
    let track = chunk::decode(&rollup.chunk, rollup.points.into())?;
    let mut columns =
        [AT, END, LAG, LAG_MIN, LAG_MAX, EXCESS, TIME_LAG_S, PARTITIONS].map(|field| track.values(field, 0));
    let points = (0..rollup.points).filter_map(|_| {
        let [at, end, lag, lag_min, lag_max, excess, time_lag_s, partitions] =
            columns.each_mut().map(|column| column.next().flatten());
        let time_lag_ms = millis(time_lag_s);
        Some(Point {
            at: at?,
            committed: committed(end, lag, excess),
            end,
            lag,
            lag_min,
            lag_max,
            time_lag_ms,
            partitions: partitions? as u32,
        })
    });
    let runs = rollup.runs.into_iter().map(|(follows, from, to)| Run { follows, from, to });
    Ok(Curve { points: points.collect(), runs: runs.collect() })
}
