//! Answers the pages' server functions with the same engine calls as the JSON API.

use futures::future::BoxFuture;
use tidemark_engine::now;
use tidemark_frontend::backend::{Access, Backend, Situation};
use tidemark_types::*;

use super::visitor::Visitor;

/// One for each request. While a page is rendered no middleware runs, so each call goes through the gate itself.
pub struct EngineBackend {
    pub visitor: Visitor,
    /// Why a sign-in has just failed.
    pub complaint: Option<String>,
}

macro_rules! answers {
    ($($name:ident($engine:ident, $caller:tt, $query:tt: $Query:ty) -> $Answer:ty $answer:block)*) => {$(
        fn $name(&self, $query: $Query) -> BoxFuture<'_, Result<$Answer, ApiError>> {
            Box::pin(async move {
                let ($engine, $caller) = (self.visitor.engine()?, &self.visitor.caller);
                $answer
            })
        }
    )*};
}

impl Backend for EngineBackend {
    fn situation(&self) -> Situation {
        let Visitor { server, caller, .. } = &self.visitor;
        let engine = self.visitor.engine().ok();
        Situation {
            now: now(),
            clusters: engine.map(|engine| engine.clusters()).unwrap_or_default(),
            teams: engine.map(|engine| engine.teams()).unwrap_or_default(),
            troubled: engine.map_or(0, |engine| engine.troubled_groups() as u32),
            firing: engine.map_or(0, |engine| engine.firing_alerts() as u32),
            access: Access {
                caller: caller.clone(),
                has_sign_in: server.gate.has_sign_in(),
                has_provider: server.provider.is_some(),
                changeable: engine.map(|engine| engine.changeable(caller)).unwrap_or_default(),
                complaint: self.complaint.clone(),
            },
        }
    }

    answers! {
        groups(engine, _, query: GroupsQuery) -> Groups { engine.groups(&query).await }
        group(engine, _, query: GroupQuery) -> GroupDetail { engine.group(&query).await }
        history(engine, _, query: HistoryQuery) -> History { engine.history(&query).await }
        heat_map(engine, _, query: HeatMapQuery) -> HeatMap { engine.heat_map(&query).await }
        events(engine, _, query: EventQuery) -> Events { engine.events(&query).await }
        topics(engine, _, query: TopicsQuery) -> Topics { engine.topics(&query) }
        topic(engine, _, query: TopicQuery) -> TopicDetail { engine.topic(&query) }
        topic_history(engine, _, query: TopicHistoryQuery) -> TopicHistory { engine.topic_history(&query).await }
        cluster(engine, _, query: ClusterQuery) -> ClusterDetail { engine.cluster_detail(&query) }
        flows(engine, _, query: FlowsQuery) -> Flows { engine.flows(&query) }
        teams(engine, _, _: ClusterQuery) -> Teams { Ok(engine.team_standings()) }
        search(engine, _, query: SearchQuery) -> Matches { Ok(engine.search(&query)) }
        alerts(engine, _, query: AlertsQuery) -> Alerts { engine.alerts(&query).await }
        backtest(engine, _, query: BacktestQuery) -> Backtest { super::backtest::backtest(engine, &query).await }
        silence(engine, caller, order: SilenceOrder) -> Silence { engine.silence(caller, order).await }
        expire_silence(engine, caller, order: ExpiryOrder) -> Silence { engine.expire_silence(caller, order).await }
        test_receiver(engine, caller, order: TestOrder) -> Delivery { engine.test_receiver(caller, order).await }
        rights(engine, caller, query: RightsQuery) -> Rights { engine.rights(caller, &query) }
        audit(engine, caller, query: AuditQuery) -> Audit { engine.audit(caller, &query).await }
        preview_change(engine, caller, request: ChangeRequest) -> Preview { engine.preview_change(caller, request).await }
        apply_change(engine, caller, order: ApplyOrder) -> Audit { engine.apply_change(caller, order).await }
        people(engine, caller, _: ClusterQuery) -> People { engine.people(caller).await }
        add_token(engine, caller, order: TokenOrder) -> NewToken { engine.add_token(caller, order).await }
        revoke_token(engine, caller, order: RevokeOrder) -> Holder { engine.revoke_token(caller, order).await }
    }
}
