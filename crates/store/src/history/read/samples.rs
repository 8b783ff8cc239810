//! Reads a group's offsets and owners for each partition at each poll.

use std::ops::RangeInclusive;

use tidemark_core::GroupDescription;
use tidemark_core::history::PartitionSample;
use tidemark_types::{Millis, Name};

use crate::error::Result;
use crate::history::cluster::ClusterHistory;
use crate::history::format::decoded::{DecodedSeries, SeriesMap, latest_change};
use crate::history::format::frame::Poll;
use crate::history::format::records::decode_group_description;
use crate::history::format::row::{BLOCK_SIZE, FACTS, SeriesKey, SeriesKind};
use crate::history::format::series::{group_partitions, logs};
use crate::history::tables::segments::{self, SeriesSegments};
use crate::history::tables::series;

impl ClusterHistory {
    /// The samples that have a commit and an end offset, sorted by time, topic and partition.
    pub async fn samples(
        &self,
        group: &Name,
        topic: Option<&str>,
        period: RangeInclusive<Millis>,
        now: Millis,
    ) -> Result<Vec<PartitionSample>> {
        let period = self.retained_from(now).max(*period.start())..=*period.end();
        let group_key = SeriesKey::for_group(group);
        let mut ranges = vec![group_key.to_range()];
        for block in self.group_blocks(group).await? {
            if topic.is_none_or(|topic| *block.topic == *topic) {
                ranges.extend([block.logs_key().to_range(), block.to_range()]);
            }
        }
        let mut samples = Vec::new();
        for head in self.copy_heads(&ranges) {
            if head.polls.iter().any(|poll| period.contains(&poll.at)) {
                add_samples(&mut samples, &group_key, &head.decode(), &head.polls, &period);
            }
        }
        let mut database = self.store.readers.session().await?;
        let sealed = segments::find_with_series(&mut database, self.cluster_id, &group_key, period.clone()).await?;
        if !sealed.is_empty() {
            let wanted = series::find_all(&mut database, self.cluster_id, &ranges).await?;
            for segment in sealed {
                let decoded = segment.read_series(&mut database, &wanted).await?;
                add_samples(&mut samples, &group_key, &decoded, &segment.polls, &period);
            }
        }
        samples.sort_by(|left, right| left.sort_key().cmp(&right.sort_key()));
        samples.dedup_by(|left, right| left.sort_key() == right.sort_key());
        Ok(samples)
    }

    /// A lower bound on the time of the group's first sample at or after `from`. `None` if there is no such sample.
    pub async fn next_sample_from(&self, group: &Name, from: Millis, now: Millis) -> Result<Option<Millis>> {
        let from = self.retained_from(now).max(from);
        let in_memory = self.memory().heads().flat_map(|head| &head.polls).map(|poll| poll.at).find(|at| *at >= from);
        let group_key = SeriesKey::for_group(group);
        let mut database = self.store.readers.session().await?;
        let segments = SeriesSegments::find(&mut database, self.cluster_id, &group_key).await?;
        let sealed = segments.next_hour(&mut database, from).await?;
        Ok(in_memory.into_iter().chain(sealed).min().map(|at| at.max(from)))
    }
}

fn add_samples(
    samples: &mut Vec<PartitionSample>,
    group_key: &SeriesKey,
    all_series: &SeriesMap,
    polls: &[Poll],
    period: &RangeInclusive<Millis>,
) {
    let descriptions = all_series.get(group_key).map(description_changes).unwrap_or_default();
    for (key, series) in all_series.iter().filter(|(key, _)| key.kind == SeriesKind::GroupPartitions) {
        let Some(log_series) = all_series.get(&key.logs_key()) else { continue };
        for (index, poll) in (0..).zip(polls).filter(|(_, poll)| period.contains(&poll.at)) {
            let Some(description) = latest_change(&descriptions, index) else { continue };
            let row = series.row_at(index);
            let log_row = log_series.row_at(index);
            samples.extend((0..BLOCK_SIZE).filter_map(|slot| {
                let owner =
                    row.get(group_partitions::OWNER, slot).and_then(|owner| description.members().get(owner as usize));
                Some(PartitionSample {
                    at: poll.at,
                    topic: key.topic.clone(),
                    partition: key.partition(slot) as i32,
                    committed: row.get(group_partitions::COMMITTED, slot)?,
                    end: log_row.get(logs::END, slot)?,
                    done_ahead: row.get(group_partitions::DONE_AHEAD, slot).unwrap_or(0),
                    kind: description.kind,
                    owner: owner.map(|member| member.identity.clone()),
                })
            }));
        }
    }
}

/// The polls at which the group's description changed, each with the new description.
fn description_changes(group_series: &DecodedSeries) -> Vec<(u32, GroupDescription)> {
    let changes = group_series.texts[FACTS].iter();
    changes.filter_map(|(from, facts)| Some((*from, decode_group_description(facts).ok()?))).collect()
}
