//! Searches the groups, topics and teams of every cluster by name.

use tidemark_core::views::SearchText;
use tidemark_types::{ApiError, Caller, Match, MatchKind, Matches, Name, SearchQuery, Status};

use crate::clock::now;
use crate::engine::Engine;

const MAX_MATCHES: usize = 12;

/// An exact name comes first, then the worst status, then the shortest name.
pub async fn by_name(engine: &Engine, _: &Caller, query: SearchQuery) -> Result<Matches, ApiError> {
    let search = SearchText::new(Some(&query.q));
    let mut matches = Vec::new();
    let mut add_if_matching = |kind, name: &Name, cluster: Option<&Name>, status: Option<Status>| {
        if search.matches(name) {
            matches.push(Match { kind, name: name.clone(), cluster: cluster.cloned(), status });
        }
    };
    for (cluster, latest) in engine.clusters.latest_snapshots(now()) {
        for group in latest.summaries() {
            add_if_matching(MatchKind::Group, &group.name, Some(&cluster.name), Some(group.status));
        }
        for topic in latest.snapshot.observation.topics.keys() {
            add_if_matching(MatchKind::Topic, topic, Some(&cluster.name), None);
        }
    }
    for team in engine.teams() {
        add_if_matching(MatchKind::Team, &team.name, None, None);
    }
    matches.sort_by_key(|found| {
        (*found.name != *query.q, found.status.unwrap_or(Status::Ok), found.name.len(), found.kind)
    });
    matches.truncate(MAX_MATCHES);
    Ok(Matches { matches })
}
