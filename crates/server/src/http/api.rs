//! The JSON API and its OpenAPI document. A route is declared once, so neither can lack what the other has.

use axum::Json;
use axum::routing::{get, post};
use tidemark_types::*;
use utoipa::OpenApi;
use utoipa::openapi::Server;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};

use super::failure::{Body, Failure, Query};
use super::visitor::Admitted;
use super::{Routes, export, stream};

macro_rules! routes {
    (
        questions {$(
            $(#[$doc:meta])* $path:literal => $name:ident($engine:ident, $caller:tt $(, $query:ident: $Query:ident)?) -> $Answer:ident $answer:block
        )*}
        orders {$($(#[$order_doc:meta])* $order_path:literal => $order:ident($Order:ident) -> $Outcome:ident;)*}
    ) => {
        $(
            $(#[$doc])*
            #[utoipa::path(get, path = $path, $(params($Query),)? responses(
                (status = 200, description = "The answer", body = $Answer),
                (status = "default", description = "Why there is none", body = Failure),
            ))]
            async fn $name(Admitted($engine, $caller): Admitted $(, Query($query): Query<$Query>)?) -> Result<Json<$Answer>, Failure> {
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
                Admitted(engine, caller): Admitted,
                Body(order): Body<$Order>,
            ) -> Result<Json<$Outcome>, Failure> {
                Ok(Json(engine.$order(&caller, order).await?))
            }
        )*

        #[derive(OpenApi)]
        #[openapi(
            info(title = "Tidemark", description = "Times are epoch milliseconds, and unknown is null."),
            paths($($name,)* $($order,)* export::history_csv, export::offsets_csv, stream::polls),
            components(schemas(Sort)),
        )]
        struct Document;

        fn declared() -> Routes {
            vec![$(($path, get($name)),)* $(($order_path, post($order)),)*]
        }
    };
}

routes! {
    questions {
        /// The clusters, and how current their figures are
        "/api/v1/clusters" => clusters(engine, _) -> Clusters { Clusters { clusters: engine.clusters() } }
        /// A cluster's brokers and their health
        "/api/v1/cluster" => cluster(engine, _, query: ClusterQuery) -> ClusterDetail { engine.cluster_detail(&query)? }
        /// Groups with their verdicts and totals
        "/api/v1/groups" => groups(engine, _, query: GroupsQuery) -> Groups { engine.groups(&query).await? }
        /// A group with its partitions and members
        "/api/v1/group" => group(engine, _, query: GroupQuery) -> GroupDetail { engine.group(&query).await? }
        /// A group's offsets and lag over time
        "/api/v1/history" => history(engine, _, query: HistoryQuery) -> History { engine.history(&query).await? }
        /// A group's lag by partition and time
        "/api/v1/heat-map" => heat_map(engine, _, query: HeatMapQuery) -> HeatMap { engine.heat_map(&query).await? }
        /// What changed, newest first
        "/api/v1/events" => events(engine, _, query: EventQuery) -> Events { engine.events(&query).await? }
        /// Topics with their rates
        "/api/v1/topics" => topics(engine, _, query: TopicsQuery) -> Topics { engine.topics(&query)? }
        /// A topic with its groups and partitions
        "/api/v1/topic" => topic(engine, _, query: TopicQuery) -> TopicDetail { engine.topic(&query)? }
        /// A topic's end and its groups' lags over time
        "/api/v1/topic-history" => topic_history(engine, _, query: TopicHistoryQuery) -> TopicHistory { engine.topic_history(&query).await? }
        /// Which groups read which topics
        "/api/v1/flows" => flows(engine, _, query: FlowsQuery) -> Flows { engine.flows(&query)? }
        /// The teams, and how their groups stand
        "/api/v1/teams" => teams(engine, _) -> Teams { engine.team_standings() }
        /// Groups, topics and teams by name
        "/api/v1/search" => search(engine, _, query: SearchQuery) -> Matches { engine.search(&query) }
        /// Firing, pending and past alerts, with the rules, silences and receivers
        "/api/v1/alerts" => alerts(engine, _, query: AlertsQuery) -> Alerts { engine.alerts(&query).await? }
        /// When rules would have fired
        "/api/v1/backtest" => backtest(engine, _, query: BacktestQuery) -> Backtest { super::backtest::backtest(&engine, &query).await? }
        /// Who is asking, and what they may do to a group
        "/api/v1/rights" => rights(engine, caller, query: RightsQuery) -> Rights { engine.rights(&caller, &query)? }
        /// Who changed what, and who was refused
        "/api/v1/audit" => audit(engine, caller, query: AuditQuery) -> Audit { engine.audit(&caller, &query).await? }
        /// Local accounts and API tokens, for an admin
        "/api/v1/people" => people(engine, caller) -> People { engine.people(&caller).await? }
    }
    orders {
        /// Plans a change to offsets, and changes nothing
        "/api/v1/changes/preview" => preview_change(ChangeRequest) -> Preview;
        /// Applies a preview if nothing has moved since; each entry's `outcome` tells how it went
        "/api/v1/changes/apply" => apply_change(ApplyOrder) -> Audit;
        /// Adds an API token, for an admin
        "/api/v1/tokens" => add_token(TokenOrder) -> NewToken;
        /// Revokes an API token, for an admin
        "/api/v1/tokens/revoke" => revoke_token(RevokeOrder) -> Holder;
        /// Holds back the pages of some alerts for a time
        "/api/v1/silences" => silence(SilenceOrder) -> Silence;
        /// Ends a silence now
        "/api/v1/silences/expire" => expire_silence(ExpiryOrder) -> Silence;
        /// Puts a note on a group's charts, such as a deploy
        "/api/v1/marks" => mark(MarkOrder) -> Event;
        /// Sends a receiver a test, and reports what it answered
        "/api/v1/receivers/test" => test_receiver(TestOrder) -> Delivery;
    }
}

fn document(base: &str) -> utoipa::openapi::OpenApi {
    let mut document = Document::openapi();
    document.info.license = None;
    document.servers = (!base.is_empty()).then(|| vec![Server::new(base)]);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);
    document
}

pub fn routes(base: &str) -> Routes {
    let others = [
        ("/api/v1/history.csv", get(export::history_csv)),
        ("/api/v1/offsets.csv", get(export::offsets_csv)),
        ("/api/v1/stream", get(stream::polls)),
        ("/api/openapi.json", get(Json(document(base)))),
    ];
    declared().into_iter().chain(others).collect()
}
