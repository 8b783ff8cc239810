//! Tests what must hold for any sequence of observations.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tidemark_core::{LogOffsets, Probe};
use tidemark_types::{HOUR, Status};

use crate::fixture::Fixture;

fn offset() -> impl Strategy<Value = i64> {
    prop_oneof![4 => 0..40_i64, 1 => Just(i64::MAX), 1 => 0..i64::MAX]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// A commit may be any 64-bit number, a producer may set any timestamp, and a log may shrink.
    #[test]
    fn no_observation_causes_a_panic_or_a_negative_figure(
        polls in prop::collection::vec((0..2_usize, [offset(), offset(), offset()], prop::option::of(offset()), prop::option::of(0..i64::MAX), 0..HOUR, any::<bool>()), 1..40),
    ) {
        let mut fixture = Fixture::with_member(&[(0, 0), (0, 0)]);
        for (partition, mut offsets, commit, timestamp, pause, readable) in polls {
            offsets.sort_unstable();
            let [start, stable, end] = offsets;
            fixture.logs[partition] = if readable { Ok(LogOffsets { start: Some(start), stable: Some(stable), end }) } else { Err("no leader".into()) };
            let from = commit.unwrap_or(0).max(start);
            fixture.positions[partition].committed = commit;
            fixture.positions[partition].probe = timestamp.filter(|_| from < stable).map(|timestamp| {
                Arc::new(Probe { at: fixture.now, from, to: from + 1, readable: 1, first_offset: Some(from), first_timestamp: Some(timestamp) })
            });
            fixture.now += pause * (pause % 2);
            for verdict in &fixture.poll().partitions {
                let figures = [verdict.lag, verdict.backlog, verdict.expired, verdict.time_lag_ms, verdict.rates.catch_up_ms, verdict.rates.data_loss_in_ms];
                prop_assert!(figures.iter().flatten().all(|figure| *figure >= 0), "{verdict:?}");
                prop_assert!([verdict.rates.produce_rate, verdict.rates.consume_rate].iter().flatten().all(|rate| rate.is_finite() && *rate >= 0.0));
                prop_assert!(verdict.lag.is_none() || verdict.backlog <= verdict.lag);
                prop_assert!(verdict.backlog != Some(0) || verdict.time_lag_ms == Some(0));
                prop_assert_eq!(verdict.status == Status::Unknown, verdict.error.is_some());
            }
            let requests = fixture.judge.plan_probes(fixture.last.as_ref().unwrap(), &Default::default());
            prop_assert!(requests.iter().all(|request| request.from < request.to));
        }
    }
}
