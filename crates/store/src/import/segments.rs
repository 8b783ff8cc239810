//! Writes history that arrives in the past. Its segments are numbered below zero, and may overlap any other.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tidemark_core::Snapshot;
use tidemark_types::{HOUR, Millis, Name};

use crate::database::Store;
use crate::encode::{Encoded, encode_head};
use crate::error::Result;
use crate::format::frame::{Poll, decode_polls};
use crate::format::row::Kind;
use crate::head::Head;
use crate::seal;
use crate::series;
use crate::sql::{Session, sql};

/// It may run beside the cluster's collector.
pub struct Import {
    store: Store,
    cluster_id: i64,
}

/// At most an hour's polls, ready to be written.
pub struct ImportedSegment {
    polls: Vec<Poll>,
    series: Vec<Encoded>,
}

/// For each group, the times of its imported samples, in order.
pub struct StoredTimes(HashMap<Name, Vec<Millis>>);

impl StoredTimes {
    pub fn has(&self, group: &str, at: Millis) -> bool {
        self.0.get(group).is_some_and(|times| times.binary_search(&at).is_ok())
    }
}

impl ImportedSegment {
    pub fn of(polls: impl Iterator<Item = (Snapshot, Option<Millis>)>) -> Result<Self> {
        let (mut head, mut series) = (Head::default(), Vec::new());
        for (snapshot, follows) in polls {
            head.apply(&head.frame_to(&snapshot, Poll { at: snapshot.observation.at, follows })?)?;
        }
        encode_head(&head, &mut |encoded| {
            series.push(encoded);
            Ok(())
        })?;
        Ok(Self { polls: head.polls, series })
    }
}

impl Store {
    pub async fn import_into(&self, cluster: &str) -> Result<Import> {
        Ok(Import { cluster_id: self.cluster_id(cluster).await?, store: self.clone() })
    }

    pub async fn has_imported(&self) -> Result<bool> {
        let select = sql!("SELECT id FROM segments WHERE first_seq < 0 LIMIT 1");
        Ok(self.readers.session().await?.number(select).await?.is_some())
    }
}

impl Import {
    /// Each group in a segment has a sample at each of its times. Times that are damaged count as not stored.
    pub async fn stored(&self, period: &RangeInclusive<Millis>) -> Result<StoredTimes> {
        let select = "SELECT series.group_name, segments.times FROM segments \
            JOIN chunks ON chunks.segment_id = segments.id JOIN series ON series.id = chunks.series_id \
            WHERE segments.cluster_id = ? AND segments.last_at BETWEEN ? AND ? AND segments.first_seq < 0 AND series.kind = ?";
        let select = sql!(select, self.cluster_id, *period.start(), period.end() + HOUR, Kind::Group as i64);
        let mut stored = HashMap::<Name, Vec<Millis>>::new();
        for (group, times) in self.store.readers.session().await?.all::<(Vec<u8>, Vec<u8>)>(select).await? {
            let times = decode_polls(&times).unwrap_or_default();
            stored.entry(series::name(&group)).or_default().extend(times.iter().map(|poll| poll.at));
        }
        stored.values_mut().for_each(|times| times.sort_unstable());
        Ok(StoredTimes(stored))
    }

    /// Whole or not at all, so that an import can be cut short at any moment.
    pub async fn write(&self, ImportedSegment { polls, series }: ImportedSegment) -> Result<()> {
        let Some((first, last)) = polls.first().zip(polls.last()) else { return Ok(()) };
        let (mut transaction, _) = self.store.transaction_on(self.cluster_id).await?;
        let first_seq = self.lowest_seq(&mut transaction).await? - polls.len() as i64;
        let id =
            seal::insert_segment(&mut transaction, self.cluster_id, first_seq, first.at..=last.at, polls.len()).await?;
        seal::insert_series(&mut transaction, self.cluster_id, id, last.at, series).await?;
        seal::set_times(&mut transaction, self.cluster_id, first_seq, &polls).await?;
        transaction.commit().await
    }

    async fn lowest_seq(&self, database: &mut Session) -> Result<i64> {
        let select =
            sql!("SELECT first_seq FROM segments WHERE cluster_id = ? ORDER BY first_seq LIMIT 1", self.cluster_id);
        Ok(database.number(select).await?.unwrap_or(0).min(0))
    }
}
