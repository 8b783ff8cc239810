use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tidemark_core::history::{Curve, Run};
use tidemark_types::Point;

use super::fields::{cursors, logs};
use super::frame::{Poll, decode_polls, encode_polls};
use super::row::{Row, column};
use super::track::Track;
use super::{chunk, rollup};

const POLLS: usize = 60;

/// Small steps, jumps to anywhere, and absences.
fn walk() -> impl Strategy<Value = Vec<Option<i64>>> {
    let step = prop_oneof![6 => Just(Some(0)), 30 => (-3..400_i64).prop_map(Some), 1 => any::<i64>().prop_map(Some), 2 => Just(None)];
    (prop::collection::vec(step, POLLS), 1..6_usize).prop_map(|(steps, calm)| {
        let mut value = 0_i64;
        let moved = |(poll, step): (usize, Option<i64>)| {
            value = value.wrapping_add(if poll % calm == 0 { step? } else { 0 });
            Some(value)
        };
        steps.into_iter().enumerate().map(moved).collect()
    })
}

fn rows(fields: &'static [u16]) -> impl Strategy<Value = Vec<Row>> {
    let columns = prop::collection::btree_map(
        (prop::sample::select(fields), 0..3_usize).prop_map(|(field, slot)| column(field, slot)),
        walk(),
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

fn track(rows: &[Row]) -> Track {
    let (mut track, mut last) = (Track::default(), Row::default());
    for (poll, row) in (0..).zip(rows) {
        let delta = last.delta_to(row);
        last.apply(&delta);
        assert_eq!(last, *row);
        track.push(poll, delta);
    }
    track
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
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_figure_comes_back_from_a_chunk_unchanged(
        ends in rows(&[logs::END, logs::START]),
        commits in rows(&[cursors::COMMITTED, cursors::TIME_LAG_S, cursors::OWNER]),
        polls in polls(),
    ) {
        let sealed = chunk::encode(&track(&ends), POLLS)?;
        let logs = chunk::decode(&sealed, POLLS)?;
        let cursors = chunk::decode_cursors(&chunk::encode_cursors(&track(&commits), &track(&ends), &polls)?, &logs, &polls)?;
        for poll in 0..POLLS {
            prop_assert_eq!(&logs.row_at(poll as u32), &ends[poll]);
            prop_assert_eq!(&chunk::decode_row(&sealed, POLLS, poll as u32)?, &ends[poll]);
            prop_assert_eq!(&cursors.row_at(poll as u32), &commits[poll]);
        }
        prop_assert_eq!(decode_polls(&encode_polls(&polls)?)?, polls);
    }

    #[test]
    fn every_point_comes_back_from_a_rollup_unchanged(points in prop::collection::vec(point(), 0..60), run in any::<(Option<i64>, i64, i64)>()) {
        let curve = Curve { points, runs: vec![Run { follows: run.0, from: run.1, to: run.2 }] };
        prop_assert_eq!(rollup::decode(&rollup::encode(&curve)?)?, curve);
    }

    #[test]
    fn any_damage_to_a_chunk_is_noticed(ends in rows(&[logs::END]), place in any::<prop::sample::Index>(), flipped in 1..=255_u8) {
        let mut bytes = chunk::encode(&track(&ends), POLLS)?;
        prop_assert!(chunk::decode(&bytes[..place.index(bytes.len())], POLLS).is_err());
        *place.get_mut(&mut bytes) ^= flipped;
        prop_assert!(chunk::decode(&bytes, POLLS).is_err());
    }
}
