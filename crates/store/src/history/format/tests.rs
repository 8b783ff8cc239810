//! Property tests of the encodings of chunks and rollups.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tidemark_core::history::{ChartData, SampleRun};
use tidemark_types::Point;

use super::decoded::DecodedSeries;
use super::frame::{Poll, decode_polls, encode_polls};
use super::row::{Field, Row, column};
use super::row_builder::RowBuilder;
use super::series::{group_partitions, logs};
use super::{chunk, rollup};

const POLLS: usize = 60;

/// The values of a column: small steps, large jumps and absent values.
fn column_values() -> impl Strategy<Value = Vec<Option<i64>>> {
    let step = prop_oneof![6 => Just(Some(0)), 30 => (-3..400_i64).prop_map(Some), 1 => any::<i64>().prop_map(Some), 2 => Just(None)];
    (prop::collection::vec(step, POLLS), 1..6_usize).prop_map(|(steps, change_every)| {
        let mut value = 0_i64;
        let moved = |(poll, step): (usize, Option<i64>)| {
            value = value.wrapping_add(if poll % change_every == 0 { step? } else { 0 });
            Some(value)
        };
        steps.into_iter().enumerate().map(moved).collect()
    })
}

fn rows(fields: &'static [Field]) -> impl Strategy<Value = Vec<Row>> {
    let columns = prop::collection::btree_map(
        (prop::sample::select(fields), 0..3_usize).prop_map(|(field, slot)| column(field, slot)),
        column_values(),
        0..8,
    );
    (columns, prop::collection::vec(0..3_usize, POLLS)).prop_map(|(columns, texts)| {
        let row = |poll: usize| Row {
            texts: [vec![7; texts[poll]], Vec::new()],
            cells: columns.iter().filter_map(|(column, values)| Some((*column, values[poll]?))).collect(),
        };
        (0..POLLS).map(row).collect()
    })
}

fn series_from_rows(rows: &[Row]) -> DecodedSeries {
    let mut series = DecodedSeries::default();
    let mut last = Row::default();
    for (poll, row) in (0..).zip(rows) {
        let delta = last.delta_to(row);
        last.apply(&delta);
        assert_eq!(last, *row);
        series.push(poll, delta);
    }
    series
}

fn polls() -> impl Strategy<Value = Vec<Poll>> {
    prop::collection::vec((1..100_000_i64, any::<bool>()), POLLS).prop_map(|steps| {
        let polls = steps.into_iter().scan(1_700_000_000_000, |at, (step, follows)| {
            *at += step;
            Some(Poll { at: *at, follows: follows.then_some(*at - step) })
        });
        polls.collect()
    })
}

fn point() -> impl Strategy<Value = Point> {
    (any::<i64>(), any::<[Option<i64>; 5]>(), any::<Option<u32>>(), any::<u32>()).prop_map(
        |(at, [committed, end, lag, lag_min, lag_max], seconds, partitions)| Point {
            at,
            committed,
            end,
            lag,
            lag_min,
            lag_max,
            time_lag_ms: seconds.map(|seconds| i64::from(seconds) * 1_000),
            partitions,
            lag_min_at: lag_min.and(at.checked_sub(partitions.into())),
            lag_max_at: lag_max.map(|_| at),
            time_lag_at: seconds.and_then(|seconds| at.checked_sub(seconds.into())),
        },
    )
}

#[test]
fn a_row_is_sorted_by_column_whatever_the_order_of_its_partitions() {
    let mut builder = RowBuilder::default();
    builder.put(2, [(1, Some(12)), (0, Some(2))]);
    builder.put(0, [(1, None), (0, Some(0))]);
    assert_eq!(builder.take_row(Default::default()).cells, [(0, 0), (2, 2), (34, 12)]);
    assert!(builder.take_row(Default::default()).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_chunk_decodes_to_the_encoded_figures(
        ends in rows(&[logs::END, logs::START]),
        commits in rows(&[group_partitions::COMMITTED, group_partitions::TIME_LAG_S, group_partitions::OWNER]),
        polls in polls(),
    ) {
        let sealed = chunk::encode(&series_from_rows(&ends), POLLS)?;
        let logs = chunk::decode(&sealed, POLLS)?;
        let decoded = chunk::decode_group_partitions(&chunk::encode_group_partitions(&series_from_rows(&commits), &series_from_rows(&ends), &polls)?, &logs, &polls)?;
        for poll in 0..POLLS {
            prop_assert_eq!(&logs.row_at(poll as u32), &ends[poll]);
            prop_assert_eq!(&chunk::decode_row(&sealed, POLLS, poll as u32)?, &ends[poll]);
            prop_assert_eq!(&decoded.row_at(poll as u32), &commits[poll]);
        }
        prop_assert_eq!(decode_polls(&encode_polls(&polls)?)?, polls);
    }

    #[test]
    fn a_rollup_decodes_to_the_encoded_points(points in prop::collection::vec(point(), 0..60), run in any::<(Option<i64>, i64, i64)>()) {
        let chart = ChartData { points, runs: vec![SampleRun { follows: run.0, from: run.1, to: run.2 }] };
        prop_assert_eq!(rollup::decode(&rollup::encode(&chart)?)?, chart);
    }

    #[test]
    fn any_damage_to_a_chunk_is_detected(ends in rows(&[logs::END]), place in any::<prop::sample::Index>(), flipped in 1..=255_u8) {
        let mut bytes = chunk::encode(&series_from_rows(&ends), POLLS)?;
        prop_assert!(chunk::decode(&bytes[..place.index(bytes.len())], POLLS).is_err());
        *place.get_mut(&mut bytes) ^= flipped;
        prop_assert!(chunk::decode(&bytes, POLLS).is_err());
    }
}
