use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tidemark_core::{Log, Probe};
use tidemark_types::{HOUR, Status};

use crate::story::Story;

fn offset() -> impl Strategy<Value = i64> {
    prop_oneof![4 => 0..40_i64, 1 => Just(i64::MAX), 1 => 0..i64::MAX]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// A commit may be any 64-bit number, a producer may stamp any time, and a log may shrink.
    #[test]
    fn no_readings_give_a_panic_or_a_negative_figure(
        polls in prop::collection::vec((0..2_usize, [offset(), offset(), offset()], prop::option::of(offset()), prop::option::of(0..i64::MAX), 0..HOUR, any::<bool>()), 1..40),
    ) {
        let mut story = Story::owned(&[(0, 0), (0, 0)]);
        for (partition, mut edges, commit, stamp, pause, readable) in polls {
            edges.sort_unstable();
            let [start, stable, end] = edges;
            story.logs[partition] = if readable { Ok(Log { start: Some(start), stable: Some(stable), end }) } else { Err("no leader".into()) };
            let from = commit.unwrap_or(0).max(start);
            story.cursors[partition].committed = commit;
            story.cursors[partition].probe = stamp.filter(|_| from < stable).map(|stamp| {
                Arc::new(Probe { at: story.now, from, to: from + 1, readable: 1, first_offset: Some(from), first_timestamp: Some(stamp) })
            });
            story.now += pause * (pause % 2);
            for seen in &story.poll().partitions {
                let figures = [seen.lag, seen.backlog, seen.expired, seen.time_lag_ms, seen.pace.catch_up_ms, seen.pace.data_loss_in_ms];
                prop_assert!(figures.iter().flatten().all(|figure| *figure >= 0), "{seen:?}");
                prop_assert!([seen.pace.produce_rate, seen.pace.consume_rate].iter().flatten().all(|rate| rate.is_finite() && *rate >= 0.0));
                prop_assert!(seen.lag.is_none() || seen.backlog <= seen.lag);
                prop_assert!(seen.backlog != Some(0) || seen.time_lag_ms == Some(0));
                prop_assert_eq!(seen.status == Status::Unknown, seen.error.is_some());
            }
            let wanted = story.judge.probes_wanted(story.last.as_ref().unwrap(), &Default::default());
            prop_assert!(wanted.iter().all(|request| request.from < request.to));
        }
    }
}
