//! Time travel: the groups as they were at a past poll.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use futures::TryStreamExt;
use sqlx::SqliteConnection;
use tidemark_core::Observation;
use tidemark_types::{Group, Millis, Name};

use crate::error::Result;
use crate::format::frame::Poll;
use crate::format::row::{Kind, Row, SeriesKey};
use crate::format::{recall, unflatten};
use crate::segments::{self, Sealed};
use crate::{Archive, series};

/// The last poll at or before a moment.
pub struct Moment {
    /// Of the groups that were asked for, and their topics.
    pub observation: Observation,
    pub groups: Vec<Group>,
}

type Rows = BTreeMap<SeriesKey, Row>;

impl Archive {
    /// Every group's summary, without partitions; `None` before history begins.
    pub async fn summaries_at(&self, at: Millis, now: Millis) -> Result<Option<Moment>> {
        self.moment(&[cluster_key(), SeriesKey::all_groups()], at, now).await
    }

    /// One group with its partitions; `None` before history begins.
    pub async fn group_at(&self, group: &Name, at: Millis, now: Millis) -> Result<Option<Moment>> {
        let mut keys = vec![cluster_key(), series::only(&SeriesKey::new(Kind::Group, Some(group), None, 0))];
        for block in self.cursor_blocks(group).await? {
            keys.extend([block.logs().all_blocks(), block.all_blocks()]);
        }
        keys.sort_by(|one, other| one.start().cmp(other.start()));
        keys.dedup();
        self.moment(&keys, at, now).await
    }

    async fn moment(&self, keys: &[RangeInclusive<SeriesKey>], at: Millis, now: Millis) -> Result<Option<Moment>> {
        let found = match self.unsealed_rows(keys, at) {
            Some(found) => Some(found),
            None => self.sealed_rows(keys, at).await?,
        };
        let Some((at, rows)) = found.filter(|(at, _)| *at >= self.horizon(now)) else { return Ok(None) };
        let observation = unflatten::observation(at, rows.iter())?;
        Ok(Some(Moment { groups: recall::groups(&observation, &rows), observation }))
    }

    fn unsealed_rows(&self, keys: &[RangeInclusive<SeriesKey>], at: Millis) -> Option<(Millis, Rows)> {
        self.unsealed(keys).into_iter().rev().find_map(|head| {
            let (poll, at) = last_poll(&head.polls, at)?;
            Some((at, head.series.into_iter().map(|(key, changes)| (key, changes.row_at(poll))).collect()))
        })
    }

    async fn sealed_rows(&self, keys: &[RangeInclusive<SeriesKey>], at: Millis) -> Result<Option<(Millis, Rows)>> {
        let mut database = self.store.readers.acquire().await?;
        let Some(segment) = segments::latest(&mut database, self.cluster_id, at).await? else { return Ok(None) };
        let Some((poll, at)) = last_poll(&segment.polls, at) else { return Ok(None) };
        let (mut rows, mut series) = (Rows::new(), Vec::new());
        for keys in keys {
            if *keys == SeriesKey::all_groups() {
                rows = group_rows(&mut database, &segment, poll).await?;
            } else {
                series.extend(series::find(&mut database, self.cluster_id, keys).await?);
            }
        }
        let tracks = segment.tracks(&mut database, &series).await?;
        rows.extend(tracks.into_iter().map(|(key, track)| (key, track.row_at(poll))));
        Ok(Some((at, rows)))
    }
}

fn cluster_key() -> RangeInclusive<SeriesKey> {
    series::only(&SeriesKey::new(Kind::Cluster, None, None, 0))
}

fn last_poll(polls: &[Poll], at: Millis) -> Option<(u32, Millis)> {
    let index = polls.partition_point(|poll| poll.at <= at).checked_sub(1)?;
    Some((index as u32, polls[index].at))
}

async fn group_rows(database: &mut SqliteConnection, segment: &Sealed, poll: u32) -> Result<Rows> {
    let select = "SELECT series.group_name, chunks.body FROM chunks JOIN series ON series.id = chunks.series_id \
        WHERE chunks.segment_id = ? AND series.kind = ?";
    let mut chunks =
        sqlx::query_as::<_, (Vec<u8>, Vec<u8>)>(select).bind(segment.id).bind(Kind::Group as i32).fetch(database);
    let mut rows = Rows::new();
    while let Some((name, body)) = chunks.try_next().await? {
        let key = SeriesKey::new(Kind::Group, Some(&series::name(&name)), None, 0);
        rows.extend(segment.decode(&key, &body, None).map(|track| (key, track.row_at(poll))));
    }
    Ok(rows)
}
