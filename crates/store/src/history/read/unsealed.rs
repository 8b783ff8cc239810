//! Reads series from the heads in memory.

use std::collections::BTreeSet;

use tidemark_types::Name;

use crate::error::Result;
use crate::history::cluster::ClusterHistory;
use crate::history::delta_log::DeltaLog;
use crate::history::format::decoded::SeriesMap;
use crate::history::format::frame::Poll;
use crate::history::format::row::{KeyRange, SeriesKey, SeriesKind};
use crate::history::tables::series;

/// A copy of some series of one head. Decoding a copy does not hold the lock that a poll needs.
pub struct HeadCopy {
    pub polls: Vec<Poll>,
    pub series: Vec<(SeriesKey, DeltaLog)>,
}

impl HeadCopy {
    pub fn decode(&self) -> SeriesMap {
        self.series.iter().map(|(key, log)| (key.clone(), log.decode())).collect()
    }
}

impl ClusterHistory {
    /// Call this before reading sealed segments. A head that is sealed in between is then read twice, not missed.
    pub(super) fn copy_heads(&self, ranges: &[KeyRange]) -> Vec<HeadCopy> {
        let memory = self.memory();
        let copies = memory.heads().map(|head| {
            let series = ranges.iter().flat_map(|keys| head.series(keys.clone()));
            HeadCopy {
                polls: head.polls.clone(),
                series: series.map(|(key, log)| (key.clone(), log.clone())).collect(),
            }
        });
        copies.collect()
    }

    /// The keys of all `GroupPartitions` series of the group, in the heads or in sealed segments.
    pub(super) async fn group_blocks(&self, group: &Name) -> Result<BTreeSet<SeriesKey>> {
        let first = SeriesKey::new(SeriesKind::GroupPartitions, Some(group), None, 0);
        let mut blocks = BTreeSet::new();
        for head in self.memory().heads() {
            let keys = head.series(&first..).map(|(key, _)| key);
            blocks.extend(keys.take_while(|key| key.kind == first.kind && key.group == *group).cloned());
        }
        let mut database = self.store.readers.session().await?;
        let sealed = series::find_group_blocks(&mut database, self.cluster_id, group).await?;
        blocks.extend(sealed);
        Ok(blocks)
    }
}
