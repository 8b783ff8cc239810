//! The JSON API and its OpenAPI document. A route is declared once, so neither can lack what the other has.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use tidemark_engine::{Caller, Engine};
use tidemark_types::*;
use utoipa::OpenApi;
use utoipa::openapi::Server;

use super::failure::{Body, Failure, Query};
use super::{export, stream};

macro_rules! routes {
    (
        questions {$(
            $(#[$doc:meta])* $path:literal => $name:ident($engine:ident $(, $query:ident: $Query:ident)?) -> $Answer:ident $answer:block
        )*}
        orders {$($(#[$order_doc:meta])* $order_path:literal => $order:ident($Order:ident) -> $Outcome:ident;)*}
    ) => {
        $(
            $(#[$doc])*
            #[utoipa::path(get, path = $path, $(params($Query),)? responses(
                (status = 200, description = "The answer", body = $Answer),
                (status = "default", description = "Why there is none", body = Failure),
            ))]
            async fn $name(State($engine): State<Arc<Engine>> $(, Query($query): Query<$Query>)?) -> Result<Json<$Answer>, Failure> {
                let answer = $answer;
                Ok(Json(answer))
            }
        )*

        $(
            $(#[$order_doc])*
            #[utoipa::path(post, path = $order_path, request_body = $Order, responses(
                (status = 200, description = "What was done", body = $Outcome),
                (status = "default", description = "Why it was not", body = Failure),
            ))]
            async fn $order(
                State(engine): State<Arc<Engine>>,
                Extension(caller): Extension<Caller>,
                Body(order): Body<$Order>,
            ) -> Result<Json<$Outcome>, Failure> {
                Ok(Json(engine.$order(&caller, order).await?))
            }
        )*

        #[derive(OpenApi)]
        #[openapi(
            info(title = "Tidemark", description = "Times are epoch milliseconds, and unknown is null."),
            paths($($name,)* $($order,)* export::history_csv, stream::polls),
            components(schemas(Sort)),
        )]
        struct Document;

        fn declared() -> Router<Arc<Engine>> {
            Router::new()$(.route($path, get($name)))*$(.route($order_path, post($order)))*
        }
    };
}

routes! {
    questions {
        /// The clusters, and how current their figures are
        "/api/v1/clusters" => clusters(engine) -> Clusters { Clusters { clusters: engine.clusters() } }
        /// A cluster's brokers and their health
        "/api/v1/cluster" => cluster(engine, query: ClusterQuery) -> ClusterDetail { engine.cluster_detail(&query)? }
        /// Groups with their verdicts and totals
        "/api/v1/groups" => groups(engine, query: GroupsQuery) -> Groups { engine.groups(&query).await? }
        /// A group with its partitions and members
        "/api/v1/group" => group(engine, query: GroupQuery) -> GroupDetail { engine.group(&query).await? }
        /// A group's offsets and lag over time
        "/api/v1/history" => history(engine, query: HistoryQuery) -> History { engine.history(&query).await? }
        /// A group's lag by partition and time
        "/api/v1/heat-map" => heat_map(engine, query: HeatMapQuery) -> HeatMap { engine.heat_map(&query).await? }
        /// What changed, newest first
        "/api/v1/events" => events(engine, query: EventQuery) -> Events { engine.events(&query).await? }
        /// Topics with their rates
        "/api/v1/topics" => topics(engine, query: TopicsQuery) -> Topics { engine.topics(&query)? }
        /// A topic with its groups and partitions
        "/api/v1/topic" => topic(engine, query: TopicQuery) -> TopicDetail { engine.topic(&query)? }
        /// A topic's end and its groups' lags over time
        "/api/v1/topic-history" => topic_history(engine, query: TopicHistoryQuery) -> TopicHistory { engine.topic_history(&query).await? }
        /// Which groups read which topics
        "/api/v1/flows" => flows(engine, query: FlowsQuery) -> Flows { engine.flows(&query)? }
        /// The teams, and how their groups stand
        "/api/v1/teams" => teams(engine) -> Teams { engine.team_standings() }
        /// Groups, topics and teams by name
        "/api/v1/search" => search(engine, query: SearchQuery) -> Matches { engine.search(&query) }
        /// Firing, pending and past alerts, with the rules, silences and receivers
        "/api/v1/alerts" => alerts(engine, query: AlertsQuery) -> Alerts { engine.alerts(&query).await? }
        /// When rules would have fired
        "/api/v1/backtest" => backtest(engine, query: BacktestQuery) -> Backtest { super::backtest::backtest(&engine, &query).await? }
    }
    orders {
        /// Holds back the pages of some alerts for a time
        "/api/v1/silences" => silence(SilenceOrder) -> Silence;
        /// Ends a silence now
        "/api/v1/silences/expire" => expire_silence(ExpiryOrder) -> Silence;
        /// Sends a receiver a test, and reports what it answered
        "/api/v1/receivers/test" => test_receiver(TestOrder) -> Delivery;
    }
}

pub fn routes(base: &str) -> Router<Arc<Engine>> {
    let mut document = Document::openapi();
    document.info.license = None;
    document.servers = (!base.is_empty()).then(|| vec![Server::new(base)]);
    declared()
        .route("/api/v1/history.csv", get(export::history_csv))
        .route("/api/v1/stream", get(stream::polls))
        .route("/api/openapi.json", get(Json(document)))
}
