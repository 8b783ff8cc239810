//! Reads the lag of each of a group's partitions over a period.

use tidemark_core::heat::Heat;
use tidemark_types::{HeatMap, Millis, Name};

use crate::error::{Error, Result};
use crate::format::fields::cursors;
use crate::format::frame::Poll;
use crate::format::row::{BLOCK, Kind};
use crate::format::track::Track;
use crate::scope::Scope;
use crate::segments::{self, Tracks};
use crate::{Archive, curves, series};

/// Partitions have no rollups, so every chunk of the period is decoded.
const MAX_CHUNKS: usize = 2_000;

impl Archive {
    /// `None` if no partition of the group is on record.
    pub async fn heat_map(
        &self,
        group: &Name,
        topic: Option<&str>,
        mut heat: Heat,
        now: Millis,
    ) -> Result<Option<HeatMap>> {
        let mut blocks = self.cursor_blocks(group).await?;
        blocks.retain(|block| topic.is_none_or(|topic| *block.topic == *topic));
        if blocks.is_empty() {
            return Ok(None);
        }
        let keys: Vec<_> = blocks.iter().flat_map(|block| [series::only(&block.logs()), series::only(block)]).collect();
        let (horizon, period) = (self.horizon(now), heat.period());
        let unsealed = self.unsealed(&keys);
        let mut database = self.store.readers.session().await?;
        let sealed = segments::holding(
            &mut database,
            self.cluster_id,
            &Scope::Group(group.clone()).anchor(),
            horizon.max(*period.start())..=*period.end(),
        )
        .await?;
        if sealed.len() * blocks.len() > MAX_CHUNKS {
            return Err(Error::Refused(
                "that range is too long for a heat map of so many partitions; choose a shorter one",
            ));
        }
        let is_in_period = |polls: &[Poll]| polls.iter().any(|poll| period.contains(&poll.at));
        for head in unsealed.iter().filter(|head| is_in_period(&head.polls)) {
            for block in head.series.chunk_by(|logs, cursors| logs.0.kind < cursors.0.kind) {
                let tracks = block.iter().map(|(key, changes)| (key.clone(), changes.track())).collect();
                add_block(&mut heat, &tracks, &head.polls, horizon);
            }
        }
        for pair in keys.chunks(2).filter(|_| !sealed.is_empty()).collect::<Vec<_>>() {
            let sources = series::find_all(&mut database, self.cluster_id, pair).await?;
            for segment in &sealed {
                add_block(&mut heat, &segment.tracks(&mut database, &sources).await?, &segment.polls, horizon);
            }
        }
        Ok(Some(heat.into_map()))
    }
}

fn add_block(heat: &mut Heat, tracks: &Tracks, polls: &[Poll], horizon: Millis) {
    let nothing = Track::default();
    for (key, track) in tracks.iter().filter(|(key, _)| key.kind == Kind::Cursors) {
        let logs = tracks.get(&key.logs()).unwrap_or(&nothing);
        for slot in (0..BLOCK).filter(|slot| track.has(cursors::STATUS, *slot)) {
            let lags = polls.iter().zip(curves::lags(track, logs, slot, polls)).filter(|(poll, _)| poll.at >= horizon);
            heat.add(
                &key.topic,
                (key.block as usize * BLOCK + slot) as i32,
                lags.filter_map(|(poll, lag)| Some((poll.at, lag?))),
            );
        }
    }
}
