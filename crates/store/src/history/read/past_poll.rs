//! Time travel: the groups as they were at a past poll.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use tidemark_core::Observation;
use tidemark_types::{Group, MINUTE, Millis, Name};

use crate::error::Result;
use crate::format::frame::Poll;
use crate::format::row::{Kind, Row, SeriesKey};
use crate::format::{recall, unflatten};
use crate::segments::{self, Origin, Sealed};
use crate::sql::{Session, sql};
use crate::{Archive, series};

/// The last poll at or before a moment.
pub struct Moment {
    /// Of the groups that were asked for, and their topics.
    pub observation: Observation,
    pub groups: Vec<Group>,
}

/// An imported group whose last sample is further back than this is taken to be gone.
const LONGEST_PASS: Millis = 10 * MINUTE;

type Rows = BTreeMap<SeriesKey, Row>;

impl Archive {
    /// Every group's summary, without partitions. Imported groups have polls of their own, and so a moment each;
    /// before history begins there is none.
    pub async fn summaries_at(&self, at: Millis, now: Millis) -> Result<Vec<Moment>> {
        self.moments(&[cluster_key(), SeriesKey::all_groups()], None, at, now).await
    }

    /// One group with its partitions; `None` before history begins.
    pub async fn group_at(&self, group: &Name, at: Millis, now: Millis) -> Result<Option<Moment>> {
        let own = SeriesKey::of_group(group);
        let mut keys = vec![cluster_key(), series::only(&own)];
        for block in self.cursor_blocks(group).await? {
            keys.extend([block.logs().all_blocks(), block.all_blocks()]);
        }
        keys.sort_by(|one, other| one.start().cmp(other.start()));
        keys.dedup();
        Ok(self.moments(&keys, Some(&own), at, now).await?.into_iter().next())
    }

    /// Latest first; a group is only in the first that has it.
    async fn moments(
        &self,
        keys: &[RangeInclusive<SeriesKey>],
        only: Option<&SeriesKey>,
        at: Millis,
        now: Millis,
    ) -> Result<Vec<Moment>> {
        let mut found = match self.unsealed_rows(keys, at) {
            Some(found) => vec![found],
            None => self.sealed_rows(keys, only, at).await?,
        };
        found.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        let mut seen = HashSet::new();
        let moments = found.into_iter().filter(|(at, _)| *at >= self.horizon(now)).map(|(at, rows)| {
            let observation = unflatten::observation(at, rows.iter())?;
            let mut groups = recall::groups(&observation, &rows);
            groups.retain(|group| seen.insert(group.summary.name.clone()));
            Ok(Moment { groups, observation })
        });
        moments.collect()
    }

    fn unsealed_rows(&self, keys: &[RangeInclusive<SeriesKey>], at: Millis) -> Option<(Millis, Rows)> {
        self.unsealed(keys).into_iter().rev().find_map(|head| {
            let (poll, at) = last_poll(&head.polls, at)?;
            Some((at, head.series.into_iter().map(|(key, changes)| (key, changes.row_at(poll))).collect()))
        })
    }

    async fn sealed_rows(
        &self,
        keys: &[RangeInclusive<SeriesKey>],
        only: Option<&SeriesKey>,
        at: Millis,
    ) -> Result<Vec<(Millis, Rows)>> {
        let mut database = self.store.readers.session().await?;
        let of_all_groups = keys.contains(&SeriesKey::all_groups());
        let named: Vec<_> = keys.iter().filter(|keys| **keys != SeriesKey::all_groups()).cloned().collect();
        let (series, mut found) = (series::find_all(&mut database, self.cluster_id, &named).await?, Vec::new());
        for segment in self.segments_at(&mut database, only, at).await? {
            let Some((poll, at)) = last_poll(&segment.polls, at) else { continue };
            let mut rows = if of_all_groups { group_rows(&mut database, &segment, poll).await? } else { Rows::new() };
            let tracks = segment.tracks(&mut database, &series).await?;
            rows.extend(tracks.into_iter().map(|(key, track)| (key, track.row_at(poll))));
            found.push((at, rows));
        }
        Ok(found)
    }

    /// Tidemark's own, unless imported history comes closer to the moment.
    async fn segments_at(&self, database: &mut Session, only: Option<&SeriesKey>, at: Millis) -> Result<Vec<Sealed>> {
        let reach = |segment: &Option<Sealed>| Some(segment.as_ref()?.polls.last()?.at.min(at));
        let polled = segments::latest(database, self.cluster_id, Origin::Polled, at).await?;
        let imported = segments::latest(database, self.cluster_id, Origin::Imported, at).await?;
        let Some(until) = reach(&imported).filter(|until| Some(*until) > reach(&polled)) else {
            return Ok(polled.into_iter().collect());
        };
        let period = until - LONGEST_PASS..=at;
        let around = match only {
            Some(key) => segments::holding(database, self.cluster_id, key, period).await?,
            None => segments::imported(database, self.cluster_id, period).await?,
        };
        Ok(if around.is_empty() { imported.into_iter().collect() } else { around })
    }
}

fn cluster_key() -> RangeInclusive<SeriesKey> {
    series::only(&SeriesKey::new(Kind::Cluster, None, None, 0))
}

fn last_poll(polls: &[Poll], at: Millis) -> Option<(u32, Millis)> {
    let index = polls.partition_point(|poll| poll.at <= at).checked_sub(1)?;
    Some((index as u32, polls[index].at))
}

async fn group_rows(database: &mut Session, segment: &Sealed, poll: u32) -> Result<Rows> {
    let select = "SELECT series.group_name, chunks.body FROM chunks JOIN series ON series.id = chunks.series_id \
        WHERE chunks.segment_id = ? AND series.kind = ?";
    let mut rows = Rows::new();
    for (name, body) in database.all::<(Vec<u8>, Vec<u8>)>(sql!(select, segment.id, Kind::Group as i64)).await? {
        let key = SeriesKey::of_group(&series::name(&name));
        rows.extend(segment.decode_row(&key, &body, poll).map(|row| (key, row)));
    }
    Ok(rows)
}
