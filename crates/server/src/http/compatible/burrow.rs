//! Burrow's HTTP API v3, for reading.

use std::sync::Arc;

use axum::Json;
use axum::extract::{OriginalUri, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};
use tidemark_adapters::burrow::{self as shapes, config};
use tidemark_adapters::{group_names, topic_names};
use tidemark_core::views::ClusterView;
use tidemark_engine::Engine;
use tidemark_types::ApiError;
use tracing::level_filters::LevelFilter;

use super::{decoded, refuse_if_stale, segments, with_windows};
use crate::http::visitor::Admitted;
use crate::http::{Routes, Server};

const NO_CLUSTER: &str = "cluster not found";

/// What goes into the envelope. One with no payload is an error.
struct Reply {
    status: StatusCode,
    message: String,
    payload: Vec<(&'static str, Value)>,
}

impl Reply {
    fn of(message: impl Into<String>, key: &'static str, value: Value) -> Self {
        Self { status: StatusCode::OK, message: message.into(), payload: vec![(key, value)] }
    }

    fn refusal(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), payload: Vec::new() }
    }

    fn not_found(message: impl Into<String>) -> Self {
        Self::refusal(StatusCode::NOT_FOUND, message)
    }

    fn in_envelope(self, OriginalUri(uri): OriginalUri) -> Response {
        let request = json!({"url": decoded(uri.path()), "host": gethostname::gethostname().to_string_lossy()});
        let mut body = json!({"error": self.payload.is_empty(), "message": self.message, "request": request});
        self.payload.into_iter().for_each(|(key, value)| body[key] = value);
        (self.status, Json(body)).into_response()
    }
}

impl From<ApiError> for Reply {
    fn from(error: ApiError) -> Self {
        Self::refusal(StatusCode::from_u16(error.http_status()).unwrap_or_default(), error.message)
    }
}

pub fn health_routes() -> Routes {
    let ready = async |State(server): State<Arc<Server>>| match server.gate.is_ready() {
        true => (StatusCode::OK, "READY"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "STARTING"),
    };
    vec![("/burrow/admin", get("GOOD")), ("/burrow/admin/ready", get(ready))]
}

pub async fn refuse_write(original: OriginalUri) -> Response {
    Reply::refusal(StatusCode::METHOD_NOT_ALLOWED, "Tidemark offers Burrow's API for reading only")
        .in_envelope(original)
}

pub async fn answer(
    Admitted(engine, _): Admitted,
    State(server): State<Arc<Server>>,
    original: OriginalUri,
    uri: Uri,
) -> Response {
    let (segments, clusters) =
        (Vec::from_iter(segments(&uri).into_iter().map(decoded)), engine.views(None).unwrap_or_default());
    let reply = match Vec::from_iter(segments.iter().map(String::as_str))[..] {
        [_, "kafka"] => {
            Some(Reply::of("cluster list returned", "clusters", json!(config::modules("cluster", &clusters))))
        }
        [_, "kafka", name] => about_settings(&["cluster", name], &clusters, &server),
        [_, "kafka", name, ref rest @ ..] => {
            let cluster = clusters.iter().find(|cluster| *cluster.health.name == *name);
            about_cluster(&engine, (name, cluster), rest).await.unwrap_or_else(Some)
        }
        [_, "config", ref rest @ ..] => about_settings(rest, &clusters, &server),
        [_, "admin", "loglevel"] => Some(Reply::of("log level returned", "level", json!(log_level()))),
        _ => None,
    };
    let unknown = (StatusCode::NOT_FOUND, "{\"error\":true,\"message\":\"invalid request type\",\"result\":{}}\n");
    reply.map_or(unknown.into_response(), |reply| reply.in_envelope(original))
}

fn log_level() -> String {
    LevelFilter::current().to_string().to_lowercase()
}

fn about_settings(path: &[&str], clusters: &[ClusterView], server: &Server) -> Option<Reply> {
    let with = |message: &str, payload| Reply { status: StatusCode::OK, message: message.to_owned(), payload };
    Some(match *path {
        [] => with("main config returned", config::main(&server.address.to_string(), &log_level()).into()),
        [kind, ..] if !config::KINDS.contains(&kind) => return None,
        [kind] => with(
            "module list returned",
            vec![("coordinator", json!(kind)), ("modules", json!(config::modules(kind, clusters)))],
        ),
        [kind, name] => match config::module(kind, name, clusters) {
            Some(module) => Reply::of(format!("{kind} module detail returned"), "module", module),
            None => Reply::not_found(format!("{kind} module not found")),
        },
        _ => return None,
    })
}

async fn about_cluster(
    engine: &Engine,
    (name, cluster): (&str, Option<&ClusterView>),
    path: &[&str],
) -> Result<Option<Reply>, Reply> {
    let known = || Ok::<_, Reply>(cluster.ok_or_else(|| Reply::not_found(NO_CLUSTER))?.last_known()?);
    let current = || cluster.map(ClusterView::current).transpose();
    let group = async |group: &str| {
        let Some((snapshot, group)) = current()?.and_then(|snapshot| Some((snapshot, snapshot.groups.get(group)?)))
        else {
            return Ok(None);
        };
        refuse_if_stale(group)?;
        Ok::<_, ApiError>(Some(with_windows(engine, name, group, snapshot.observation.at).await))
    };
    Ok(Some(match *path {
        ["topic"] => Reply::of("topic list returned", "topics", topic_names(known()?)),
        ["topic", topic] => match current()?.and_then(|snapshot| shapes::ends(snapshot, topic)) {
            Some(ends) => Reply::of("topic offsets returned", "offsets", ends),
            None => Reply::not_found("cluster or topic not found"),
        },
        ["topic", topic, "consumers"] => {
            Reply::of("consumers of topic returned", "consumers", shapes::consumers_of(known()?, topic))
        }
        ["consumer"] => Reply::of("consumer list returned", "consumers", group_names(known()?)),
        ["consumer", asked] => match group(asked).await? {
            Some((group, windows)) => Reply::of("consumer detail returned", "topics", shapes::detail(&group, &windows)),
            None => Reply::not_found("cluster or consumer not found"),
        },
        ["consumer", asked, view @ ("status" | "lag")] => {
            let standing =
                group(asked).await?.map(|(group, windows)| shapes::standing(name, &group, &windows, view == "lag"));
            let status = if standing.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
            Reply {
                status,
                ..Reply::of(
                    "consumer status returned",
                    "status",
                    standing.unwrap_or_else(|| shapes::missing(name, asked)),
                )
            }
        }
        _ => return Ok(None),
    }))
}
