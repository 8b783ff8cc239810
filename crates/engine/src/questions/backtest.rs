//! When rules would have fired, by a running engine or from a database alone.

use std::ops::RangeInclusive;
use std::sync::Arc;

use tidemark_core::alerts::{AlertRule, Policy, Replay};
use tidemark_store::{Archive, Location};
use tidemark_types::{ApiError, Backtest, BacktestQuery, DAY, Millis, Name};

use super::history::period;
use super::{bad_request, read_store};
use crate::{Engine, now, stored};

fn period_of(query: &BacktestQuery) -> Result<RangeInclusive<Millis>, ApiError> {
    if query.from > Some(now()) {
        return Err(bad_request("`from` is in the future"));
    }
    period(query.from, query.to, query.span.or(Some(DAY)))
}

async fn replay(
    archive: &Archive,
    cluster: Name,
    policy: Arc<Policy>,
    period: RangeInclusive<Millis>,
) -> Result<Replay, tidemark_store::Error> {
    let mut replay = Replay::new(cluster, policy, *period.start(), *period.end());
    archive.replay(&mut replay, period, now()).await?;
    Ok(replay)
}

impl Engine {
    /// `rules` stand in for those in force. One backtest runs at a time, since each keeps a core busy.
    pub async fn backtest(&self, rules: Option<Vec<AlertRule>>, query: &BacktestQuery) -> Result<Backtest, ApiError> {
        let (period, in_force) = (period_of(query)?, self.policy());
        let policy = rules.map_or_else(|| in_force.clone(), |rules| Arc::new(in_force.with_only(rules)));
        let mut result = Backtest::default();
        for cluster in self.chosen_clusters(query.cluster.as_deref())? {
            let turn = self.backtesting.clone().lock_owned().await;
            let (name, policy, period) = (cluster.name.clone(), policy.clone(), period.clone());
            let replayed = read_store(cluster, async move |archive| {
                let _turn = turn;
                replay(archive, name, policy, period).await
            });
            replayed.await?.finish(&mut result);
        }
        Ok(result)
    }
}

/// Reads the database beside the collector that may be writing it, and changes nothing.
pub async fn backtest_database(
    database: &Location,
    policy: Policy,
    query: &BacktestQuery,
) -> Result<Backtest, ApiError> {
    let (period, policy, mut result) = (period_of(query)?, Arc::new(policy), Backtest::default());
    for (name, archive) in stored::archives(database, query.cluster.as_deref()).await? {
        replay(&archive, name, policy.clone(), period.clone()).await.map_err(stored::failed)?.finish(&mut result);
    }
    Ok(result)
}
