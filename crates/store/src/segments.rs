//! Finds the segments of a period, sealed or not, and reads series out of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sqlx::SqliteConnection;
use tidemark_types::{HOUR, Millis};

use crate::Archive;
use crate::error::Result;
use crate::format::chunk;
use crate::format::frame::{Poll, decode_polls};
use crate::format::row::{Kind, SeriesKey};
use crate::format::track::Track;
use crate::changes::Changes;
use crate::series::{self, StoredSeries};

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
macro_rules! touching {
    ($columns:literal, $condition:literal, $period:expr, $cluster_id:expr) => {
        sqlx::query_as(concat!(
            "SELECT ",
            $columns,
            " FROM segments WHERE cluster_id = ? AND last_at BETWEEN ? AND ? AND first_at <= ? AND ",
            $condition
        ))
        .bind($cluster_id)
        .bind(*$period.start())
        .bind($period.end().saturating_add(HOUR))
        .bind(*$period.end())
    };
}

/// Those of Tidemark's own polls that touch the period, oldest first. They never overlap.
pub async fn polled(
    database: &mut SqliteConnection,
    cluster_id: i64,
    period: RangeInclusive<Millis>,
) -> Result<Vec<Sealed>> {
    let query = touching!("id, times", "first_seq >= 0 AND times IS NOT NULL ORDER BY last_at", period, cluster_id);
    Ok(readable(query.fetch_all(database).await?))
}

pub async fn imported(
    database: &mut SqliteConnection,
    cluster_id: i64,
    period: RangeInclusive<Millis>,
) -> Result<Vec<Sealed>> {
    Ok(readable(touching!("id, times", "first_seq < 0", period, cluster_id).fetch_all(database).await?))
}

/// Those of either origin that touch the period and have a chunk of the series, oldest first.
pub async fn holding(
    database: &mut SqliteConnection,
    cluster_id: i64,
    key: &SeriesKey,
    period: RangeInclusive<Millis>,
) -> Result<Vec<Sealed>> {
    let Some(series_id) = series::id_of(database, cluster_id, key).await? else { return Ok(Vec::new()) };
    let query = touching!(
        "id, times",
        "times IS NOT NULL AND EXISTS (SELECT 1 FROM chunks WHERE segment_id = segments.id AND series_id = ?) ORDER BY last_at",
        period,
        cluster_id
    );
    Ok(readable(query.bind(series_id).fetch_all(database).await?))
}

/// Whether the segments that lie wholly within the period and hold the series have more polls than `most`.
pub async fn have_more_polls(
    database: &mut SqliteConnection,
    cluster_id: i64,
    key: &SeriesKey,
    period: RangeInclusive<Millis>,
    most: usize,
) -> Result<bool> {
    let Some(series_id) = series::id_of(database, cluster_id, key).await? else { return Ok(false) };
    let select = "SELECT polls FROM segments WHERE cluster_id = ? AND last_at BETWEEN ? AND ? AND first_at >= ? \
        AND EXISTS (SELECT 1 FROM chunks WHERE segment_id = segments.id AND series_id = ?) LIMIT ?";
    // A few full segments nearly always settle it.
    for limit in [16, most as i64 + 1] {
        let query = sqlx::query_scalar::<_, i64>(select).bind(cluster_id).bind(period.start()).bind(period.end());
        let polls = query.bind(period.start()).bind(series_id).bind(limit).fetch_all(&mut *database).await?;
        let are_more = polls.iter().sum::<i64>() > most as i64;
        if are_more || (polls.len() as i64) < limit {
            return Ok(are_more);
        }
    }
    Ok(true)
}

/// The start of the hour of the first one that holds the series and ends at `from` or later.
pub async fn next_holding(
    database: &mut SqliteConnection,
    cluster_id: i64,
    key: &SeriesKey,
    from: Millis,
) -> Result<Option<Millis>> {
    let Some(series_id) = series::id_of(database, cluster_id, key).await? else { return Ok(None) };
    let select = "SELECT last_at FROM segments WHERE cluster_id = ? AND last_at >= ? \
        AND EXISTS (SELECT 1 FROM chunks WHERE segment_id = segments.id AND series_id = ?) ORDER BY last_at LIMIT 1";
    let query = sqlx::query_scalar::<_, Millis>(select).bind(cluster_id).bind(from).bind(series_id);
    Ok(query.fetch_optional(database).await?.map(|last_at| last_at / HOUR * HOUR))
}

#[derive(Clone, Copy)]
pub enum Origin {
    Polled,
    Imported,
}

/// The last one that began no later than `at`.
pub async fn latest(
    database: &mut SqliteConnection,
    cluster_id: i64,
    origin: Origin,
    at: Millis,
) -> Result<Option<Sealed>> {
    let query = match origin {
        Origin::Polled => touching!(
            "id, times",
            "first_seq >= 0 AND times IS NOT NULL ORDER BY last_at DESC LIMIT 1",
            (0..=at),
            cluster_id
        ),
        Origin::Imported => touching!("id, times", "first_seq < 0 ORDER BY last_at DESC LIMIT 1", (0..=at), cluster_id),
    };
    Ok(readable(query.fetch_all(database).await?).pop())
}

impl Sealed {
    /// Logs must come before the cursors that rest on them. With one chunk damaged it gives none, since a sum of the
    /// rest would be a wrong number.
    pub async fn tracks(&self, database: &mut SqliteConnection, series: &[StoredSeries]) -> Result<Tracks> {
        let mut tracks = Tracks::new();
        for StoredSeries { id, key, .. } in series {
            let select =
                sqlx::query_scalar::<_, Vec<u8>>("SELECT body FROM chunks WHERE segment_id = ? AND series_id = ?");
            if let Some(body) = select.bind(self.id).bind(id).fetch_optional(&mut *database).await? {
                let Some(track) = self.decode(key, &body, tracks.get(&key.logs())) else { return Ok(Tracks::new()) };
                tracks.insert(key.clone(), track);
            }
        }
        Ok(tracks)
    }

    /// A damaged chunk is left out, and logged.
    pub fn decode(&self, key: &SeriesKey, body: &[u8], logs: Option<&Track>) -> Option<Track> {
        let track = match key.kind {
            Kind::Cursors => chunk::decode_cursors(body, logs.unwrap_or(&Track::default()), &self.polls),
            _ => chunk::decode(body, self.polls.len()),
        };
        track.inspect_err(|error| crate::damage::report(format_args!("{key:?} in segment {}", self.id), error)).ok()
    }
}
