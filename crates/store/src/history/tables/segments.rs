//! Finds the segments of a period, sealed or not, and reads series out of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tidemark_types::{HOUR, Millis};

use crate::Archive;
use crate::changes::Changes;
use crate::error::Result;
use crate::format::chunk;
use crate::format::frame::{Poll, decode_polls};
use crate::format::row::{Kind, Row, SeriesKey};
use crate::format::track::Track;
use crate::series::{self, StoredSeries};
use crate::sql::{Session, Statement, sql};

const POLLED: &str = "first_seq >= 0 AND times IS NOT NULL";
const IMPORTED: &str = "first_seq < 0";

pub type Tracks = BTreeMap<SeriesKey, Track>;

/// Some series of one head, copied so that they can be decoded without holding up a poll.
pub struct Unsealed {
    pub polls: Vec<Poll>,
    pub series: Vec<(SeriesKey, Changes)>,
}

impl Unsealed {
    pub fn tracks(&self) -> Tracks {
        self.series.iter().map(|(key, changes)| (key.clone(), changes.track())).collect()
    }
}

impl Archive {
    /// Take these before any sealed segment: a head that is sealed meanwhile is then read twice, not missed.
    pub(crate) fn unsealed(&self, keys: &[RangeInclusive<SeriesKey>]) -> Vec<Unsealed> {
        let memory = self.memory();
        let copies = memory.heads().map(|head| {
            let series = keys.iter().flat_map(|keys| head.series(keys.clone()));
            Unsealed {
                polls: head.polls.clone(),
                series: series.map(|(key, changes)| (key.clone(), changes.clone())).collect(),
            }
        });
        copies.collect()
    }
}

pub struct Sealed {
    pub id: i64,
    pub polls: Vec<Poll>,
}

fn readable(segments: Vec<(i64, Vec<u8>)>) -> Vec<Sealed> {
    let decoded = segments.into_iter().filter_map(|(id, times)| {
        let polls =
            decode_polls(&times).inspect_err(|error| crate::damage::report(format_args!("segment {id}"), error));
        Some(Sealed { id, polls: polls.ok()? })
    });
    decoded.collect()
}

/// A segment lies within one clock hour, which bounds the part of the index that is read.
fn touching(cluster_id: i64, period: RangeInclusive<Millis>, condition: &str) -> Statement<'static> {
    let select = format!(
        "SELECT id, times FROM segments WHERE cluster_id = ? AND last_at BETWEEN ? AND ? AND first_at <= ? AND {condition}"
    );
    sql!(select, cluster_id, *period.start(), period.end().saturating_add(HOUR), *period.end())
}

/// Those of Tidemark's own polls that touch the period, oldest first. They never overlap.
pub async fn polled(database: &mut Session, cluster_id: i64, period: RangeInclusive<Millis>) -> Result<Vec<Sealed>> {
    Ok(readable(database.all(touching(cluster_id, period, &format!("{POLLED} ORDER BY last_at"))).await?))
}

pub async fn imported(database: &mut Session, cluster_id: i64, period: RangeInclusive<Millis>) -> Result<Vec<Sealed>> {
    Ok(readable(database.all(touching(cluster_id, period, IMPORTED)).await?))
}

/// The sealed segments, of either origin, that have a chunk of one series.
#[derive(Clone, Copy)]
pub struct Holding {
    cluster_id: i64,
    series_id: Option<i64>,
}

impl Holding {
    const CONDITION: &str = "EXISTS (SELECT 1 FROM chunks WHERE segment_id = segments.id AND series_id = ?)";

    pub async fn of(database: &mut Session, cluster_id: i64, key: &SeriesKey) -> Result<Self> {
        Ok(Self { cluster_id, series_id: series::id_of(database, cluster_id, key).await? })
    }

    /// Oldest first.
    pub async fn touching(self, database: &mut Session, period: RangeInclusive<Millis>) -> Result<Vec<Sealed>> {
        let Some(series_id) = self.series_id else { return Ok(Vec::new()) };
        let mut select =
            touching(self.cluster_id, period, &format!("times IS NOT NULL AND {} ORDER BY last_at", Self::CONDITION));
        select.values.push(series_id.into());
        Ok(readable(database.all(select).await?))
    }

    /// Whether those that lie wholly within the period have more polls than `most`.
    pub async fn have_more_polls(
        self,
        database: &mut Session,
        period: RangeInclusive<Millis>,
        most: usize,
    ) -> Result<bool> {
        let Some(series_id) = self.series_id else { return Ok(false) };
        let (from, to) = period.into_inner();
        // A few full segments nearly always settle it.
        for limit in [16, most as i64 + 1] {
            let select = format!(
                "SELECT polls FROM segments WHERE cluster_id = ? AND last_at BETWEEN ? AND ? AND first_at >= ? AND {} LIMIT ?",
                Self::CONDITION
            );
            let polls = database.column::<i64>(sql!(select, self.cluster_id, from, to, from, series_id, limit)).await?;
            let are_more = polls.iter().sum::<i64>() > most as i64;
            if are_more || (polls.len() as i64) < limit {
                return Ok(are_more);
            }
        }
        Ok(true)
    }

    /// The start of the hour of the first one that ends at `from` or later.
    pub async fn next_hour(self, database: &mut Session, from: Millis) -> Result<Option<Millis>> {
        let Some(series_id) = self.series_id else { return Ok(None) };
        let select = format!(
            "SELECT last_at FROM segments WHERE cluster_id = ? AND last_at >= ? AND {} ORDER BY last_at LIMIT 1",
            Self::CONDITION
        );
        Ok(database.number(sql!(select, self.cluster_id, from, series_id)).await?.map(|last_at| last_at / HOUR * HOUR))
    }
}

/// For a reader that has only this one question about the series.
pub async fn holding(
    database: &mut Session,
    cluster_id: i64,
    key: &SeriesKey,
    period: RangeInclusive<Millis>,
) -> Result<Vec<Sealed>> {
    Holding::of(database, cluster_id, key).await?.touching(database, period).await
}

#[derive(Clone, Copy)]
pub enum Origin {
    Polled,
    Imported,
}

/// The last one that began no later than `at`.
pub async fn latest(database: &mut Session, cluster_id: i64, origin: Origin, at: Millis) -> Result<Option<Sealed>> {
    let origin = match origin {
        Origin::Polled => POLLED,
        Origin::Imported => IMPORTED,
    };
    Ok(readable(database.all(touching(cluster_id, 0..=at, &format!("{origin} ORDER BY last_at DESC LIMIT 1"))).await?)
        .pop())
}

impl Sealed {
    /// Logs must come before the cursors that rest on them. With one chunk damaged it gives none, since a sum of the
    /// rest would be a wrong number.
    pub async fn tracks(&self, database: &mut Session, series: &[StoredSeries]) -> Result<Tracks> {
        let mut tracks = Tracks::new();
        for StoredSeries { id, key, .. } in series {
            let select = sql!("SELECT body FROM chunks WHERE segment_id = ? AND series_id = ?", self.id, *id);
            if let Some(body) = database.column::<Vec<u8>>(select).await?.pop() {
                let Some(track) = self.decode(key, &body, tracks.get(&key.logs())) else { return Ok(Tracks::new()) };
                tracks.insert(key.clone(), track);
            }
        }
        Ok(tracks)
    }

    fn decode(&self, key: &SeriesKey, body: &[u8], logs: Option<&Track>) -> Option<Track> {
        let track = match key.kind {
            Kind::Cursors => chunk::decode_cursors(body, logs.unwrap_or(&Track::default()), &self.polls),
            _ => chunk::decode(body, self.polls.len()),
        };
        self.unless_damaged(key, track)
    }

    /// Not of cursors, which rest on their logs.
    pub fn decode_row(&self, key: &SeriesKey, body: &[u8], poll: u32) -> Option<Row> {
        self.unless_damaged(key, chunk::decode_row(body, self.polls.len(), poll))
    }

    /// A damaged chunk is left out, and logged.
    fn unless_damaged<T>(&self, key: &SeriesKey, decoded: Result<T>) -> Option<T> {
        decoded.inspect_err(|error| crate::damage::report(format_args!("{key:?} in segment {}", self.id), error)).ok()
    }
}
