//! KafkaOffsetMonitor's JSON routes, which are about the first cluster.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{OriginalUri, State};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tidemark_adapters::{group_names, offset_monitor as shapes, topic_names};
use tidemark_core::PackedGroup;
use tidemark_core::Snapshot;
use tidemark_core::views::{ClusterView, readers_of};
use tidemark_engine::Engine;
use tidemark_types::{ApiError, GroupType, Name};

use super::{decoded, refuse_if_stale, segments, with_windows};
use crate::http::Server;
use crate::http::failure::{self, Failure};
use crate::http::visitor::Admitted;

pub const PATHS: [&str; 13] = [
    "/group",
    "/group/",
    "/group/{*names}",
    "/topiclist",
    "/topiclist/",
    "/topicdetails/{*name}",
    "/topic/{*name}",
    "/activetopics",
    "/activetopics/",
    "/clusterlist",
    "/clusterlist/",
    "/consumergroup",
    "/consumergroup/",
];

struct Question {
    engine: Arc<Engine>,
    cluster: ClusterView,
    storage: Option<GroupType>,
}

pub async fn answer(
    Admitted(engine, _): Admitted,
    State(server): State<Arc<Server>>,
    original: OriginalUri,
    uri: Uri,
) -> Result<Response, Failure> {
    let asked = Question { cluster: engine.first_view(), engine, storage: server.compatibility.storage };
    let whole = |value: Value| Body::from(value.to_string());
    let body = match segments(&uri)[..] {
        ["group"] => whole(group_names(asked.cluster.last_known()?)),
        ["group", name] => whole(asked.group(name)?),
        ["group", name, topic] => asked.history(name, decoded(topic).into()),
        ["topiclist"] => whole(topic_names(asked.cluster.last_known()?)),
        ["topicdetails", topic] => whole(shapes::topic_details(asked.cluster.current()?, &decoded(topic))),
        ["topic", topic, "consumer"] => whole(asked.consumers(&decoded(topic))?),
        ["activetopics"] => whole(shapes::active_topics(asked.cluster.current()?)),
        ["clusterlist"] => whole(shapes::cluster_list(asked.cluster.current()?)),
        ["consumergroup"] => asked.statuses()?,
        _ => return Err(failure::no_such_route(original).await),
    };
    Ok(([(header::CONTENT_TYPE, "application/json; charset=utf-8")], body).into_response())
}

impl Question {
    /// The original did not decode its paths, so a name with a `%` in it is also found as it stands.
    fn find(&self, segment: &str) -> (String, Option<&Arc<PackedGroup>>) {
        let find =
            |name: String| Some((shapes::find_group(self.cluster.snapshot.as_ref()?, &name, self.storage)?, name));
        let found = find(decoded(segment)).or_else(|| find(segment.to_owned()));
        found.map_or_else(|| (decoded(segment), None), |(group, name)| (name, Some(group)))
    }

    fn group(&self, segment: &str) -> Result<Value, ApiError> {
        let (snapshot, (name, group)) = (self.cluster.current()?, self.find(segment));
        let Some(group) = group else { return Ok(shapes::unknown_group(&name)) };
        refuse_if_stale(group)?;
        Ok(self.info(snapshot, &name, group, None))
    }

    fn info(&self, snapshot: &Snapshot, name: &str, group: &PackedGroup, topic: Option<&str>) -> Value {
        let (engine, cluster) = (&self.engine, &self.cluster.health.name);
        shapes::group_info(snapshot, (name, &engine.with_commit_times(cluster, group)), topic, |partition| {
            engine.first_commit_at(cluster, &group.summary.name, &partition.topic, partition.partition)
        })
    }

    fn consumers(&self, topic: &str) -> Result<Value, ApiError> {
        let snapshot = self.cluster.current()?;
        let readers = readers_of(snapshot, topic, false);
        readers
            .iter()
            .filter_map(|reader| snapshot.groups.get(&reader.name))
            .try_for_each(|group| refuse_if_stale(group))?;
        Ok(shapes::topic_consumers(snapshot, topic, |group| {
            self.info(snapshot, &group.summary.name, group, Some(topic))
        }))
    }

    /// All of it, an hour at a time.
    fn history(&self, segment: &str, topic: Name) -> Body {
        let (name, found) = self.find(segment);
        let opening = format!(r#"{{"group":{},"topic":{},"offsets":["#, json!(name), json!(topic));
        let group = found.map_or(name.into(), |group| group.summary.name.clone());
        let (engine, cluster) = (self.engine.clone(), self.cluster.health.name.clone());
        let hours = stream::try_unfold(0, move |from| {
            engine.clone().samples_from(cluster.clone(), group.clone(), topic.clone(), from)
        });
        let points = hours.map(|hour| Ok(Vec::from_iter(hour?.iter().map(|sample| shapes::point(sample).to_string()))));
        array(opening, points, "]}")
    }

    fn statuses(&self) -> Result<Body, ApiError> {
        let (snapshot, engine, cluster) =
            (self.cluster.current()?, self.engine.clone(), self.cluster.health.name.clone());
        let at = snapshot.observation.at;
        let statuses = stream::iter(Vec::from_iter(snapshot.groups.values().cloned())).then(move |group| {
            let (engine, cluster) = (engine.clone(), cluster.clone());
            async move {
                let (group, windows) = with_windows(&engine, &cluster, &group, at).await;
                Ok(vec![shapes::group_status(&group, &windows).to_string()])
            }
        });
        Ok(array("[".to_owned(), statuses, "]"))
    }
}

/// An error breaks the answer off, so that a part cannot pass for the whole.
fn array(
    opening: String,
    items: impl Stream<Item = Result<Vec<String>, ApiError>> + Send + 'static,
    closing: &str,
) -> Body {
    let pieces = items.filter(|items| std::future::ready(!items.as_ref().is_ok_and(Vec::is_empty))).enumerate();
    let pieces = pieces
        .map(|(index, items)| Ok::<_, ApiError>(format!("{}{}", if index > 0 { "," } else { "" }, items?.join(","))));
    Body::from_stream(stream::iter([Ok(opening)]).chain(pieces).chain(stream::iter([Ok(closing.to_owned())])))
}
