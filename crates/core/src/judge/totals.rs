//! Sums over partitions.

use tidemark_types::{Certainty, Millis, Pace, Partition, Status, Totals};

use super::pace::catch_up_in;

/// Sums the known figures of the partitions that have a commit, and counts those unknown.
pub fn totals<'a>(partitions: impl IntoIterator<Item = &'a Partition>) -> Totals {
    let all: Vec<_> = partitions.into_iter().collect();
    let counted: Vec<_> = all.iter().copied().filter(|partition| partition.lag.is_some()).collect();
    let unknown_partitions = all.iter().filter(|partition| partition.status == Status::Unknown).count() as u32;
    let sum =
        |figure: fn(&Partition) -> Option<i64>| counted.iter().filter_map(|p| figure(p)).reduce(i64::saturating_add);
    let whole = unknown_partitions == 0;
    let some_uncounted_wait = all.iter().any(|partition| partition.lag.is_none() && partition.status.is_trouble());
    let backlog = sum(|partition| partition.backlog);
    let time_lag_ms = counted.iter().filter_map(|partition| partition.time_lag_ms).max();
    Totals {
        committed: sum(|partition| partition.committed).filter(|_| whole),
        end: sum(|partition| partition.end).filter(|_| whole),
        lag: sum(|partition| partition.lag),
        expired: sum(|partition| partition.expired),
        backlog,
        exact: whole && backlog.is_some() && counted.iter().all(|partition| partition.exact),
        time_lag_ms,
        time_lag_certainty: time_lag_ms.map(|_| {
            if whole && !some_uncounted_wait { certainty_of_highest(&counted) } else { Certainty::LowerBound }
        }),
        pace: if whole { pace(&counted, backlog) } else { Pace::default() },
        partition_count: all.len() as u32,
        summed_partitions: counted.len() as u32,
        uncommitted_partitions: all.iter().filter(|at| at.committed.is_none() && at.backlog > Some(0)).count() as u32,
        unknown_partitions,
    }
}

/// Any partition with only a lower bound might be the highest.
fn certainty_of_highest(counted: &[&Partition]) -> Certainty {
    counted.iter().filter_map(|partition| partition.time_lag_certainty).max().unwrap_or(Certainty::Measured)
}

fn pace(counted: &[&Partition], backlog: Option<i64>) -> Pace {
    let sum = |rate: fn(&Pace) -> Option<f64>| {
        counted.iter().map(|partition| rate(&partition.pace)).sum::<Option<f64>>().filter(|_| !counted.is_empty())
    };
    let (produce_rate, consume_rate) = (sum(|pace| pace.produce_rate), sum(|pace| pace.consume_rate));
    // One partition's spare speed does not help another, so those in trouble set the time.
    let troubled: Option<Vec<Millis>> =
        counted.iter().filter(|partition| partition.status.is_trouble()).map(|p| p.pace.catch_up_ms).collect();
    let catch_up_ms =
        troubled.and_then(|times| times.into_iter().max().or(catch_up_in(backlog?, produce_rate, consume_rate)));
    let data_loss_in_ms = counted.iter().filter_map(|partition| partition.pace.data_loss_in_ms).min();
    Pace { produce_rate, consume_rate, catch_up_ms, data_loss_in_ms }
}
