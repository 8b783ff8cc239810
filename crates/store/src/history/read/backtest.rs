//! Feeds stored polls to a backtest, a segment and a group at a time.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tidemark_core::alerts::{Replay, Tick};
use tidemark_types::{Millis, Name};

use crate::error::Result;
use crate::format::frame::Poll;
use crate::format::row::{Kind, SeriesKey};
use crate::format::sightings::GroupSightings;
use crate::segments::{self, Origin, Sealed, Tracks};
use crate::sql::{Session, sql};
use crate::{Archive, series};

impl Archive {
    pub async fn replay(&self, replay: &mut Replay, period: RangeInclusive<Millis>, now: Millis) -> Result<()> {
        let mut from = self.horizon(now).max(*period.start());
        // Heads are sealed while the segments before them are read, so look again until no more have come.
        loop {
            let heads = self.unsealed(&[]);
            let mut database = self.store.readers.session().await?;
            let sealed = segments::polled(&mut database, self.cluster_id, from..=*period.end()).await?;
            drop(database);
            if sealed.is_empty() {
                for head in heads {
                    self.replay_head(replay, &head.polls).await?;
                }
                return Ok(());
            }
            for segment in sealed {
                from = from.max(segment.polls.last().map_or(Millis::MAX, |poll| poll.at + 1));
                self.replay_sealed(replay, &segment).await?;
            }
        }
    }

    async fn replay_sealed(&self, replay: &mut Replay, segment: &Sealed) -> Result<()> {
        if !replay.begin_stretch(ticks(&segment.polls)) {
            return Ok(());
        }
        let mut database = self.store.readers.session().await?;
        for (group, keys) in keys_by_group(&mut database, segment).await? {
            let Some(with_topics) = replay.wants(&group) else { continue };
            let sources = series::find_all(&mut database, self.cluster_id, &sources(&keys, with_topics)).await?;
            judge(replay, &group, &segment.tracks(&mut database, &sources).await?, &segment.polls);
        }
        replay.end_stretch();
        Ok(())
    }

    /// The head may have grown since `polls` were copied, or been sealed.
    async fn replay_head(&self, replay: &mut Replay, polls: &[Poll]) -> Result<()> {
        let Some(first) = polls.first() else { return Ok(()) };
        let head = self.memory().heads().find(|head| head.polls.first() == Some(first)).map(|head| head.group_series());
        let Some(series) = head else {
            let sealed =
                segments::latest(&mut self.store.readers.session().await?, self.cluster_id, Origin::Polled, first.at)
                    .await?;
            return if let Some(segment) = sealed { self.replay_sealed(replay, &segment).await } else { Ok(()) };
        };
        if replay.begin_stretch(ticks(polls)) {
            for (group, keys) in by_group(series.keys().cloned()) {
                let Some(with_topics) = replay.wants(&group) else { continue };
                let wanted = sources(&keys, with_topics).into_iter().flat_map(|keys| series.range(keys));
                judge(replay, &group, &wanted.map(|(key, changes)| (key.clone(), changes.track())).collect(), polls);
            }
            replay.end_stretch();
        }
        Ok(())
    }
}

fn ticks(polls: &[Poll]) -> impl Iterator<Item = Tick> {
    polls.iter().map(|&Poll { at, follows }| Tick { at, follows })
}

fn judge(replay: &mut Replay, group: &Name, tracks: &Tracks, polls: &[Poll]) {
    replay.judge(group, &mut GroupSightings::new(tracks, polls));
}

/// Logs come before the cursors that rest on them.
fn sources(keys: &[SeriesKey], with_topics: bool) -> Vec<RangeInclusive<SeriesKey>> {
    let sources = keys.iter().flat_map(|key| match key.kind {
        Kind::Group => vec![series::only(key)],
        _ if with_topics => vec![series::only(&key.logs()), series::only(key)],
        _ => Vec::new(),
    });
    sources.collect()
}

fn by_group(keys: impl Iterator<Item = SeriesKey>) -> BTreeMap<Name, Vec<SeriesKey>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for key in keys.filter(|key| matches!(key.kind, Kind::Group | Kind::Cursors)) {
        groups.entry(key.group.clone()).or_default().push(key);
    }
    groups
}

async fn keys_by_group(database: &mut Session, segment: &Sealed) -> Result<BTreeMap<Name, Vec<SeriesKey>>> {
    let select = "SELECT series.kind, series.group_name, series.topic, series.block \
                  FROM chunks JOIN series ON series.id = chunks.series_id WHERE chunks.segment_id = ? AND series.kind IN (?, ?)";
    let rows = database
        .all::<(i64, Vec<u8>, Vec<u8>, i64)>(sql!(select, segment.id, Kind::Group as i64, Kind::Cursors as i64))
        .await?;
    let keys = rows.into_iter().map(|(kind, group, topic, block)| SeriesKey {
        kind: if kind == Kind::Group as i64 { Kind::Group } else { Kind::Cursors },
        group: series::name(&group),
        topic: series::name(&topic),
        block: block as u32,
    });
    Ok(by_group(keys))
}
