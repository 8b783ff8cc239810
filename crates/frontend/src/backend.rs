//! The server functions, over a trait that the server implements.

use futures::future::BoxFuture;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use serde::{Deserialize, Serialize};
use tidemark_types::*;

/// Comes with every answer, so that a page knows the age of exactly what it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Situation {
    pub now: Millis,
    pub clusters: Vec<Cluster>,
    pub teams: Vec<Team>,
    /// How many groups are in trouble.
    pub troubled: u32,
    /// How many alerts are firing and not silenced.
    pub firing: u32,
    pub access: Access,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub caller: Caller,
    pub has_sign_in: bool,
    pub has_provider: bool,
    /// Where offsets may be changed: a cluster, with a team or for all.
    pub changeable: Vec<(Name, Option<Name>)>,
    /// Why a sign-in has just failed.
    pub complaint: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer<T> {
    pub situation: Situation,
    pub body: Result<T, ApiError>,
}

// The endpoints are named, since the default ones change with the build and would strand open tabs.
macro_rules! questions {
    ($($endpoint:tt $Call:ident $name:ident($Query:ident) -> $Body:ident;)*) => {
        pub trait Backend: Send + Sync {
            fn situation(&self) -> Situation;
            $(fn $name(&self, query: $Query) -> BoxFuture<'_, Result<$Body, ApiError>>;)*
        }

        $(
            #[server(name = $Call, prefix = "/fn", endpoint = $endpoint, input = Json)]
            pub async fn $name(query: $Query) -> Result<Answer<$Body>, ServerFnError> {
                let backend = use_context::<std::sync::Arc<dyn Backend>>().ok_or_else(|| ServerFnError::new("no backend"))?;
                // First, so that a poll in between makes the figures newer than their stated age, not older.
                let situation = backend.situation();
                Ok(Answer { situation, body: backend.$name(query).await })
            }
        )*
    };
}

questions! {
    "groups" AskGroups groups(GroupsQuery) -> Groups;
    "group" AskGroup group(GroupQuery) -> GroupDetail;
    "history" AskHistory history(HistoryQuery) -> History;
    "heat-map" AskHeatMap heat_map(HeatMapQuery) -> HeatMap;
    "events" AskEvents events(EventQuery) -> Events;
    "topics" AskTopics topics(TopicsQuery) -> Topics;
    "topic" AskTopic topic(TopicQuery) -> TopicDetail;
    "topic-history" AskTopicHistory topic_history(TopicHistoryQuery) -> TopicHistory;
    "cluster" AskCluster cluster(ClusterQuery) -> ClusterDetail;
    "flows" AskFlows flows(FlowsQuery) -> Flows;
    "teams" AskTeams teams(ClusterQuery) -> Teams;
    "search" AskSearch search(SearchQuery) -> Matches;
    "alerts" AskAlerts alerts(AlertsQuery) -> Alerts;
    "backtest" AskBacktest backtest(BacktestQuery) -> Backtest;
    "silence" DoSilence silence(SilenceOrder) -> Silence;
    "expire-silence" DoExpireSilence expire_silence(ExpiryOrder) -> Silence;
    "test-receiver" DoTestReceiver test_receiver(TestOrder) -> Delivery;
    "rights" AskRights rights(RightsQuery) -> Rights;
    "audit" AskAudit audit(AuditQuery) -> Audit;
    "preview-change" DoPreviewChange preview_change(ChangeRequest) -> Preview;
    "apply-change" DoApplyChange apply_change(ApplyOrder) -> Audit;
    "people" AskPeople people(ClusterQuery) -> People;
    "add-token" DoAddToken add_token(TokenOrder) -> NewToken;
    "revoke-token" DoRevokeToken revoke_token(RevokeOrder) -> Holder;
}
