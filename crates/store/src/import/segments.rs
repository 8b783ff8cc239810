//! Writes imported history as sealed segments. Their sequence numbers are negative, and they may overlap in time.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tidemark_core::Snapshot;
use tidemark_types::{HOUR, Millis, Name};

use crate::database::Store;
use crate::error::Result;
use crate::history::format::frame::{Poll, decode_polls};
use crate::history::format::row::SeriesKind;
use crate::history::head::Head;
use crate::history::tables::{clusters, segments, series};
use crate::history::write::encode::{EncodedSeries, encode_head};
use crate::history::write::seal::insert_series;
use crate::sql::{Session, sql};

/// Writes into one cluster's history. It may run while the cluster is being polled.
pub struct HistoryImporter {
    store: Store,
    cluster_id: i64,
}

/// The polls of at most one hour, encoded and ready to be written.
pub struct ImportedSegment {
    polls: Vec<Poll>,
    series: Vec<EncodedSeries>,
}

/// For each group, the sorted times of its imported samples.
pub struct StoredTimes(HashMap<Name, Vec<Millis>>);

impl StoredTimes {
    pub fn contains(&self, group: &str, at: Millis) -> bool {
        self.0.get(group).is_some_and(|times| times.binary_search(&at).is_ok())
    }
}

impl ImportedSegment {
    /// Each item is a poll that the caller has judged, and the time of the previous poll unless there was a gap.
    pub fn encode(polls: impl Iterator<Item = (Snapshot, Option<Millis>)>) -> Result<Self> {
        let mut head = Head::default();
        for (snapshot, follows) in polls {
            head.append(Poll { at: snapshot.observation.at, follows }, &snapshot)?;
        }
        let mut series = Vec::new();
        encode_head(&head, &mut |encoded| {
            series.push(encoded);
            Ok(())
        })?;
        Ok(Self { polls: head.polls, series })
    }
}

impl Store {
    pub async fn import_into(&self, cluster: &str) -> Result<HistoryImporter> {
        Ok(HistoryImporter { cluster_id: clusters::find_or_create(&self.writers, cluster).await?, store: self.clone() })
    }

    pub async fn has_imported(&self) -> Result<bool> {
        let select = sql!("SELECT id FROM segments WHERE first_seq < 0 LIMIT 1");
        Ok(self.readers.session().await?.fetch_number(select).await?.is_some())
    }
}

impl HistoryImporter {
    /// The samples that earlier imports stored around `period`. Damaged times count as not stored.
    pub async fn stored_times(&self, period: &RangeInclusive<Millis>) -> Result<StoredTimes> {
        // Every group in an imported segment has a sample at every poll of that segment.
        let select = "SELECT series.group_name, segments.times FROM segments \
            JOIN chunks ON chunks.segment_id = segments.id JOIN series ON series.id = chunks.series_id \
            WHERE segments.cluster_id = ? AND segments.last_at BETWEEN ? AND ? AND segments.first_seq < 0 AND series.kind = ?";
        let select = sql!(select, self.cluster_id, *period.start(), period.end() + HOUR, SeriesKind::Group as i64);
        let mut stored = HashMap::<Name, Vec<Millis>>::new();
        for (group, times) in self.store.readers.session().await?.fetch_all::<(Vec<u8>, Vec<u8>)>(select).await? {
            let polls = decode_polls(&times).unwrap_or_default();
            stored.entry(series::decode_name(&group)).or_default().extend(polls.iter().map(|poll| poll.at));
        }
        stored.values_mut().for_each(|times| times.sort_unstable());
        Ok(StoredTimes(stored))
    }

    /// Writes the segment in one transaction, so an import can be interrupted at any time.
    pub async fn write(&self, ImportedSegment { polls, series }: ImportedSegment) -> Result<()> {
        let Some((first, last)) = polls.first().zip(polls.last()) else { return Ok(()) };
        let (mut transaction, _) = self.store.lock_lease(self.cluster_id).await?;
        let first_seq = self.lowest_seq(&mut transaction).await? - polls.len() as i64;
        let id =
            segments::insert(&mut transaction, self.cluster_id, first_seq, first.at..=last.at, polls.len()).await?;
        insert_series(&mut transaction, self.cluster_id, id, last.at, series).await?;
        segments::mark_sealed(&mut transaction, self.cluster_id, first_seq, &polls).await?;
        transaction.commit().await
    }

    async fn lowest_seq(&self, database: &mut Session) -> Result<i64> {
        let select =
            sql!("SELECT first_seq FROM segments WHERE cluster_id = ? ORDER BY first_seq LIMIT 1", self.cluster_id);
        Ok(database.fetch_number(select).await?.unwrap_or(0).min(0))
    }
}
