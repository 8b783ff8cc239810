use tidemark_core::views::Needle;
use tidemark_types::{Match, MatchKind, Matches, Name, SearchQuery, Status};

use crate::{Engine, now};

const MAX_MATCHES: usize = 12;

impl Engine {
    /// Groups, topics and teams of every cluster: an exact name first, then what is in trouble, then short names.
    pub fn search(&self, query: &SearchQuery) -> Matches {
        let needle = Needle::new(Some(&query.q));
        let mut matches = Vec::new();
        let mut offer = |kind, name: &Name, cluster: Option<&Name>, status: Option<Status>| {
            matches.extend(needle.is_in(name).then(|| Match {
                kind,
                name: name.clone(),
                cluster: cluster.cloned(),
                status,
            }));
        };
        for (cluster, current) in
            self.clusters.iter().filter_map(|cluster| Some((&cluster.name, cluster.current(now()).ok()?)))
        {
            current
                .summaries()
                .iter()
                .for_each(|group| offer(MatchKind::Group, &group.name, Some(cluster), Some(group.status)));
            current
                .snapshot
                .observation
                .topics
                .keys()
                .for_each(|topic| offer(MatchKind::Topic, topic, Some(cluster), None));
        }
        self.teams().iter().for_each(|team| offer(MatchKind::Team, &team.name, None, None));
        matches.sort_by_key(|found| {
            (*found.name != *query.q, found.status.unwrap_or(Status::Ok), found.name.len(), found.kind)
        });
        matches.truncate(MAX_MATCHES);
        Matches { matches }
    }
}
