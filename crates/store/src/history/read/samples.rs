//! Reads a group's offsets and owners, partition by partition, as they were sampled.

use std::ops::RangeInclusive;

use tidemark_core::Roster;
use tidemark_core::history::PartitionSample;
use tidemark_types::{Millis, Name};

use crate::archive::Archive;
use crate::error::Result;
use crate::format::blob::parse;
use crate::format::fields::{cursors, logs};
use crate::format::frame::Poll;
use crate::format::row::{BLOCK, FACTS, Kind, SeriesKey};
use crate::format::track::Track;
use crate::segments::{self, Holding, Tracks};
use crate::series;

impl Archive {
    /// Those with a commit and an end, in order of time, topic and partition.
    pub async fn samples(
        &self,
        group: &Name,
        topic: Option<&str>,
        period: RangeInclusive<Millis>,
        now: Millis,
    ) -> Result<Vec<PartitionSample>> {
        let period = self.horizon(now).max(*period.start())..=*period.end();
        let own = SeriesKey::of_group(group);
        let blocks = self
            .cursor_blocks(group)
            .await?
            .into_iter()
            .filter(|block| topic.is_none_or(|topic| *block.topic == *topic));
        let keys: Vec<_> = [own.clone()]
            .into_iter()
            .chain(blocks.flat_map(|block| [block.logs(), block]))
            .map(|key| series::only(&key))
            .collect();
        let mut samples = Vec::new();
        for head in self.unsealed(&keys).iter().filter(|head| head.polls.iter().any(|poll| period.contains(&poll.at))) {
            gather(&mut samples, &own, &head.tracks(), &head.polls, &period);
        }
        let mut database = self.store.readers.session().await?;
        let sealed = segments::holding(&mut database, self.cluster_id, &own, period.clone()).await?;
        let sources =
            series::find_all(&mut database, self.cluster_id, if sealed.is_empty() { &[] } else { &keys }).await?;
        for segment in sealed {
            gather(&mut samples, &own, &segment.tracks(&mut database, &sources).await?, &segment.polls, &period);
        }
        samples.sort_by(|one, other| one.order().cmp(&other.order()));
        samples.dedup_by(|one, other| one.order() == other.order());
        Ok(samples)
    }

    /// No sample of the group lies between `from` and the time returned; `None` if none is that late.
    pub async fn next_sample_from(&self, group: &Name, from: Millis, now: Millis) -> Result<Option<Millis>> {
        let from = self.horizon(now).max(from);
        let in_memory = self.memory().heads().flat_map(|head| &head.polls).map(|poll| poll.at).find(|at| *at >= from);
        let own = SeriesKey::of_group(group);
        let mut database = self.store.readers.session().await?;
        let sealed = Holding::of(&mut database, self.cluster_id, &own).await?.next_hour(&mut database, from).await?;
        Ok(in_memory.into_iter().chain(sealed).min().map(|at| at.max(from)))
    }
}

fn gather(
    samples: &mut Vec<PartitionSample>,
    own: &SeriesKey,
    tracks: &Tracks,
    polls: &[Poll],
    period: &RangeInclusive<Millis>,
) {
    let rosters = tracks.get(own).map(rosters).unwrap_or_default();
    for (key, track) in tracks.iter().filter(|(key, _)| key.kind == Kind::Cursors) {
        let Some(logs) = tracks.get(&key.logs()) else { continue };
        for (poll, at) in (0..).zip(polls).map(|(poll, time)| (poll, time.at)).filter(|(_, at)| period.contains(at)) {
            let roster = rosters[..rosters.partition_point(|(from, _)| *from <= poll)].last();
            let Some((_, roster)) = roster else { continue };
            let (row, ends) = (track.row_at(poll), logs.row_at(poll));
            samples.extend((0..BLOCK).filter_map(|slot| {
                let owner = row.get(cursors::OWNER, slot).and_then(|index| roster.members().get(index as usize));
                Some(PartitionSample {
                    at,
                    topic: key.topic.clone(),
                    partition: (key.block as usize * BLOCK + slot) as i32,
                    committed: row.get(cursors::COMMITTED, slot)?,
                    end: ends.get(logs::END, slot)?,
                    done_ahead: row.get(cursors::DONE_AHEAD, slot).unwrap_or(0),
                    kind: roster.kind,
                    owner: owner.map(|member| member.identity.clone()),
                })
            }));
        }
    }
}

fn rosters(group: &Track) -> Vec<(u32, Roster)> {
    group.texts[FACTS].iter().filter_map(|(from, facts)| Some((*from, parse(facts).ok()?))).collect()
}
