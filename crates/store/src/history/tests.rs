//! Adds a figure to history that the first release wrote, and reads the old and the new polls together.

use std::collections::BTreeMap;

use super::cluster::ClusterHistory;
use super::format::chunk;
use super::format::decoded::DecodedSeries;
use super::format::frame::{Frame, Poll};
use super::format::row::{Field, Row, SeriesKey, field_of, slot_of};
use super::format::row_builder::RowBuilder;
use super::format::series::group_partitions::COMMITTED;
use super::head::Head;
use super::tables::segments::{self, Origin};
use super::tables::series;
use super::write::encode::encode_head;
use crate::blob;
use crate::database::{Store, StoreOptions};
use crate::sql::Location;

const RELEASED_DATABASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1.db");
/// The first release allowed 18 fields. This one changes at every poll, so it is stored as a dense column.
const BUSY_FIELD: Field = 40;
/// Its column does not fit in the 16 bits that the first release used. It never changes, so it is stored as sparse.
const STEADY_FIELD: Field = 5_000;
const NEW_POLLS: i64 = 40;

async fn load(store: &Store) -> ClusterHistory {
    let history = store.cluster_history("default").await.unwrap();
    history.load(i64::MAX, |_| ()).await.unwrap();
    history
}

fn add_new_figures(row: &Row, busy_value: i64) -> Row {
    let mut builder = RowBuilder::default();
    for (column, value) in &row.cells {
        builder.put(slot_of(*column), [(field_of(*column), Some(*value))]);
    }
    builder.put(0, [(BUSY_FIELD, Some(busy_value)), (STEADY_FIELD, Some(0))]);
    builder.take_row(row.texts.clone())
}

/// Repeats the head's last poll, with the new figures in the series `target`. Returns the frames as they are stored.
fn append_new_polls(head: &mut Head, target: &SeriesKey) -> Vec<Vec<u8>> {
    let last_index = head.polls.len() as u32 - 1;
    let last_at = head.polls.last().unwrap().at;
    let rows: Vec<_> = head.series(..).map(|(key, log)| (key.clone(), log.row_at(last_index))).collect();
    let mut frames = Vec::new();
    for number in 0..NEW_POLLS {
        let frame = head.append_rows(Poll { at: last_at + number + 1, follows: None }, |emit| {
            for (key, row) in &rows {
                emit(key.clone(), if key == target { add_new_figures(row, number) } else { row.clone() })?;
            }
            Ok(())
        });
        frames.push(blob::encode_large(&frame.unwrap()).unwrap());
    }
    frames
}

fn decode_from_head(head: &Head, key: &SeriesKey) -> DecodedSeries {
    head.series(key.to_range()).next().unwrap().1.decode()
}

fn seal_and_decode(head: &Head, key: &SeriesKey) -> DecodedSeries {
    let mut chunks = BTreeMap::<SeriesKey, Vec<u8>>::new();
    encode_head(head, &mut |encoded| {
        chunks.extend(encoded.chunk.map(|chunk| (encoded.key, chunk)));
        Ok(())
    })
    .unwrap();
    let log_series = chunk::decode(&chunks[&key.logs_key()], head.polls.len()).unwrap();
    chunk::decode_group_partitions(&chunks[key], &log_series, &head.polls).unwrap()
}

#[tokio::test]
async fn a_new_figure_is_unknown_in_old_chunks_and_frames_and_known_in_new_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    std::fs::copy(RELEASED_DATABASE, &path).unwrap();
    let store = Store::open(&Location::File(path), StoreOptions::default()).await.unwrap();
    let writer = load(&store).await;
    let reader = load(&store).await;
    let key = SeriesKey::for_group_partition(&"billing".into(), &"narrow".into(), 0);

    let mut database = store.readers.session().await.unwrap();
    let cluster_id = writer.cluster_id;
    let old_segment =
        segments::find_latest(&mut database, cluster_id, Origin::Polled, i64::MAX).await.unwrap().unwrap();
    let wanted =
        series::find_all(&mut database, cluster_id, &[key.logs_key().to_range(), key.to_range()]).await.unwrap();
    let old_chunk = old_segment.read_series(&mut database, &wanted).await.unwrap().remove(&key).unwrap();
    assert_eq!(old_segment.polls.len(), 42);
    for row in (0..42).map(|poll| old_chunk.row_at(poll)) {
        assert!(row.get(COMMITTED, 0).is_some());
        assert_eq!((row.get(BUSY_FIELD, 0), row.get(STEADY_FIELD, 0)), (None, None));
    }

    let mut head = std::mem::take(&mut writer.memory().open);
    let mut head_from_frames = std::mem::take(&mut reader.memory().open);
    assert_eq!(head.polls.len(), 3);
    let old_frames = decode_from_head(&head, &key);
    for frame in append_new_polls(&mut head, &key) {
        head_from_frames.apply_frame(&blob::decode::<Frame>(&frame).unwrap()).unwrap();
    }

    let poll_count = head.polls.len();
    let expected_busy = Vec::from_iter([None; 3].into_iter().chain((0..NEW_POLLS).map(Some)));
    let expected_steady = Vec::from_iter(expected_busy.iter().map(|value| value.map(|_| 0_i64)));
    for series in
        [decode_from_head(&head, &key), decode_from_head(&head_from_frames, &key), seal_and_decode(&head, &key)]
    {
        assert_eq!(Vec::from_iter(series.values(BUSY_FIELD, 0).take(poll_count)), expected_busy);
        assert_eq!(Vec::from_iter(series.values(STEADY_FIELD, 0).take(poll_count)), expected_steady);
        assert!(series.values(BUSY_FIELD, 1).take(poll_count).all(|value| value.is_none()));
        for poll in 0..3 {
            assert_eq!(series.row_at(poll), old_frames.row_at(poll));
        }
        assert_eq!(series.row_at(3), add_new_figures(&old_frames.row_at(2), 0));
    }
}
