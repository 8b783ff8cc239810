//! Answers the pages' server functions with the same engine calls as the JSON API.

use std::sync::Arc;

use futures::future::BoxFuture;
use tidemark_engine::{Caller, Engine, now};
use tidemark_frontend::backend::{Backend, Situation};
use tidemark_types::*;

/// One for each request.
pub struct EngineBackend(pub Arc<Engine>, pub Caller);

macro_rules! answers {
    ($($name:ident($engine:ident, $query:tt: $Query:ty) -> $Answer:ty $answer:block)*) => {$(
        fn $name(&self, $query: $Query) -> BoxFuture<'_, Result<$Answer, ApiError>> {
            let $engine = &self.0;
            Box::pin(async move { $answer })
        }
    )*};
}

macro_rules! orders {
    ($($name:ident($Order:ty) -> $Outcome:ty;)*) => {$(
        fn $name(&self, order: $Order) -> BoxFuture<'_, Result<$Outcome, ApiError>> {
            Box::pin(self.0.$name(&self.1, order))
        }
    )*};
}

impl Backend for EngineBackend {
    fn situation(&self) -> Situation {
        Situation {
            now: now(),
            clusters: self.0.clusters(),
            teams: self.0.teams(),
            firing: self.0.firing_alerts() as u32,
            troubled: self.0.troubled_groups() as u32,
        }
    }

    answers! {
        groups(engine, query: GroupsQuery) -> Groups { engine.groups(&query).await }
        group(engine, query: GroupQuery) -> GroupDetail { engine.group(&query).await }
        history(engine, query: HistoryQuery) -> History { engine.history(&query).await }
        heat_map(engine, query: HeatMapQuery) -> HeatMap { engine.heat_map(&query).await }
        events(engine, query: EventQuery) -> Events { engine.events(&query).await }
        topics(engine, query: TopicsQuery) -> Topics { engine.topics(&query) }
        topic(engine, query: TopicQuery) -> TopicDetail { engine.topic(&query) }
        topic_history(engine, query: TopicHistoryQuery) -> TopicHistory { engine.topic_history(&query).await }
        cluster(engine, query: ClusterQuery) -> ClusterDetail { engine.cluster_detail(&query) }
        flows(engine, query: FlowsQuery) -> Flows { engine.flows(&query) }
        teams(engine, _: ClusterQuery) -> Teams { Ok(engine.team_standings()) }
        search(engine, query: SearchQuery) -> Matches { Ok(engine.search(&query)) }
        alerts(engine, query: AlertsQuery) -> Alerts { engine.alerts(&query).await }
        backtest(engine, query: BacktestQuery) -> Backtest { super::backtest::backtest(engine, &query).await }
    }

    orders! {
        silence(SilenceOrder) -> Silence;
        expire_silence(ExpiryOrder) -> Silence;
        test_receiver(TestOrder) -> Delivery;
    }
}
