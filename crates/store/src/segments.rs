//! Finds the segments of a period, sealed or not, and reads series out of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sqlx::SqliteConnection;
use tidemark_types::Millis;

use crate::Archive;
use crate::error::Result;
use crate::format::chunk;
use crate::format::frame::{Poll, decode_polls};
use crate::format::row::{Kind, SeriesKey};
use crate::format::track::Track;
use crate::head::Changes;
use crate::series::StoredSeries;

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
        let polls = decode_polls(&times).inspect_err(|error| tracing::error!("segment {id} is lost: {error}"));
        Some(Sealed { id, polls: polls.ok()? })
    });
    decoded.collect()
}

/// Those that touch `from..=to`, oldest first.
pub async fn within(database: &mut SqliteConnection, cluster_id: i64, from: Millis, to: Millis) -> Result<Vec<Sealed>> {
    let select = "SELECT id, times FROM segments \
        WHERE cluster_id = ? AND last_at >= ? AND first_at <= ? AND times IS NOT NULL ORDER BY last_at";
    Ok(readable(sqlx::query_as(select).bind(cluster_id).bind(from).bind(to).fetch_all(database).await?))
}

/// The last one that began no later than `at`.
pub async fn latest(database: &mut SqliteConnection, cluster_id: i64, at: Millis) -> Result<Option<Sealed>> {
    let select = "SELECT id, times FROM segments \
        WHERE cluster_id = ? AND first_at <= ? AND times IS NOT NULL ORDER BY last_at DESC LIMIT 1";
    Ok(readable(sqlx::query_as(select).bind(cluster_id).bind(at).fetch_all(database).await?).pop())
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
        track.inspect_err(|error| tracing::error!("{key:?} is lost in segment {}: {error}", self.id)).ok()
    }
}
