//! A track as it is sealed: columns that seldom change as their changes, the others through pco.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::blob;
use super::dense::Dense;
use super::fields::{cursors, logs};
use super::frame::Poll;
use super::row::{BLOCK, Column, Row, column, field_of, slot_of};
use super::track::{Steps, Track, last_by};
use super::waits::Base;
use crate::error::{Error, Result};

/// A column with no more changes than this is smaller without pco's header.
const FEW_CHANGES: usize = 24;

#[derive(Serialize, Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    texts: [Vec<(u32, &'a [u8])>; 2],
    sparse: Vec<Sparse>,
    /// Each holds columns of one field.
    dense: Vec<(Vec<Column>, Dense)>,
}

/// All numbers are distances from the one before: columns in the chunk, polls in the column, values in the chunk.
/// So neighbours that are alike become the same bytes, which zstd removes.
#[derive(Serialize, Deserialize)]
struct Sparse {
    column: Column,
    changes: Vec<(u32, Option<i64>)>,
}

pub fn encode(track: &Track, polls: usize) -> Result<Vec<u8>> {
    pack(track, None, polls)
}

pub fn decode(bytes: &[u8], polls: usize) -> Result<Track> {
    unpack(bytes, None, polls)
}

/// The same as `decode` and then `Track::row_at`, without copying the other polls' texts and values.
pub fn decode_row(bytes: &[u8], polls: usize, poll: u32) -> Result<Row> {
    let payload = blob::payload(bytes)?;
    let chunk = parse(&payload)?;
    let mut cells =
        BTreeMap::from_iter(from_distances(chunk.sparse).iter().map(|(column, steps)| (*column, steps.at(poll))));
    for (columns, dense) in chunk.dense {
        cells.extend(columns.into_iter().zip(dense.unpack_at(polls, poll)?));
    }
    Ok(Row {
        texts: chunk.texts.map(|changes| last_by(&changes, poll).map_or(Vec::new(), |text| text.to_vec())),
        cells: cells.into_iter().filter_map(|(column, value)| Some((column, value?))).collect(),
    })
}

/// Commits and time lags are stored against the ends in `logs`, which decoding therefore needs.
pub fn encode_cursors(track: &Track, logs: &Track, polls: &[Poll]) -> Result<Vec<u8>> {
    let mut track = track.clone();
    Base { logs, polls }.subtract_waits(&mut track);
    pack(&track, Some(logs), polls.len())
}

pub fn decode_cursors(bytes: &[u8], logs: &Track, polls: &[Poll]) -> Result<Track> {
    let mut track = unpack(bytes, Some(logs), polls.len())?;
    Base { logs, polls }.add_waits(&mut track);
    Ok(track)
}

fn pack(track: &Track, logs: Option<&Track>, polls: usize) -> Result<Vec<u8>> {
    let (sparse, dense): (Vec<_>, Vec<_>) = track.columns.iter().partition(|(_, steps)| steps.0.len() <= FEW_CHANGES);
    let pack_field = |field: &[(&Column, &Steps)]| {
        let (columns, steps): (Vec<Column>, Vec<&Steps>) = field.iter().copied().unzip();
        let dense = Dense::pack(&steps, &ends_of(&columns, logs), polls)?;
        Ok((columns, dense))
    };
    let dense =
        dense.chunk_by(|one, other| field_of(*one.0) == field_of(*other.0)).map(pack_field).collect::<Result<_>>()?;
    let mut sparse = sparse.into_iter().map(|(column, steps)| (*column, steps.clone())).collect();
    shift_commits(&mut sparse, logs, i64::wrapping_sub);
    let texts = track.texts.each_ref().map(|changes| changes.iter().map(|(poll, text)| (*poll, &text[..])).collect());
    blob::encode(&Chunk { texts, sparse: to_distances(&sparse), dense })
}

fn parse(payload: &[u8]) -> Result<Chunk<'_>> {
    let chunk: Chunk<'_> = blob::parse(payload)?;
    if chunk.dense.iter().any(|(columns, dense)| columns.len() > BLOCK || columns.len() != dense.columns()) {
        return Err(Error::Damaged("a chunk's columns do not match its numbers"));
    }
    Ok(chunk)
}

fn unpack(bytes: &[u8], logs: Option<&Track>, polls: usize) -> Result<Track> {
    let payload = blob::payload(bytes)?;
    let chunk = parse(&payload)?;
    let texts = chunk.texts.map(|changes| changes.into_iter().map(|(poll, text)| (poll, text.to_vec())).collect());
    let mut track = Track { texts, columns: from_distances(chunk.sparse) };
    shift_commits(&mut track.columns, logs, i64::wrapping_add);
    for (columns, dense) in chunk.dense {
        let unpacked = dense.unpack(&ends_of(&columns, logs), polls)?;
        track.columns.extend(columns.into_iter().zip(unpacked));
    }
    Ok(track)
}

fn ends_of(columns: &[Column], logs: Option<&Track>) -> Vec<Steps> {
    let Some(logs) = logs else { return Vec::new() };
    let commits = columns.iter().filter(|commit| field_of(**commit) == cursors::COMMITTED);
    commits.map(|commit| logs.columns.get(&column(logs::END, slot_of(*commit))).cloned().unwrap_or_default()).collect()
}

/// Each change of a commit is stored against the end at that poll, so that an idle reader costs next to nothing.
fn shift_commits(sparse: &mut BTreeMap<Column, Steps>, logs: Option<&Track>, shift: fn(i64, i64) -> i64) {
    for (commit, steps) in sparse.iter_mut().filter(|(column, _)| field_of(**column) == cursors::COMMITTED) {
        let Some(ends) = logs.and_then(|logs| logs.columns.get(&column(logs::END, slot_of(*commit)))) else { continue };
        for (poll, value) in &mut steps.0 {
            *value = value.map(|value| shift(value, ends.at(*poll).unwrap_or(0)));
        }
    }
}

fn to_distances(columns: &BTreeMap<Column, Steps>) -> Vec<Sparse> {
    let (mut last_column, mut last_value) = (0, 0);
    let sparse = columns.iter().map(|(column, steps)| {
        let mut last_poll = 0;
        let changes = steps.0.iter().map(|&(poll, value)| {
            let value = value.map(|value| value.wrapping_sub(std::mem::replace(&mut last_value, value)));
            (poll - std::mem::replace(&mut last_poll, poll), value)
        });
        Sparse { changes: changes.collect(), column: *column - std::mem::replace(&mut last_column, *column) }
    });
    sparse.collect()
}

fn from_distances(sparse: Vec<Sparse>) -> BTreeMap<Column, Steps> {
    let (mut column, mut last_value) = (0 as Column, 0_i64);
    let columns = sparse.into_iter().map(|Sparse { column: gap, mut changes }| {
        column = column.wrapping_add(gap);
        let mut last_poll = 0_u32;
        for (poll, value) in &mut changes {
            last_poll = last_poll.wrapping_add(*poll);
            last_value = last_value.wrapping_add(value.unwrap_or(0));
            (*poll, *value) = (last_poll, value.map(|_| last_value));
        }
        (column, Steps(changes))
    });
    columns.collect()
}
