use std::borrow::Cow;
use std::sync::Arc;

use tidemark_core::changes::write_offsets;
use tidemark_core::views::{self, Candidate};
use tidemark_types::{
    ApiError, ErrorCode, Group, GroupDetail, GroupQuery, GroupSummary, Groups, GroupsQuery, Move, OffsetsQuery, Plan,
    TeamStanding, Teams,
};

use super::{bad_request, not_found, past};
use crate::watched::{Current, Watched};
use crate::{Engine, now};

const MAX_TRENDS: u32 = 200;

impl Current {
    pub fn summaries(&self) -> Vec<Cow<'_, GroupSummary>> {
        let summaries = self.snapshot.groups.values().map(|group| {
            let mut summary = Cow::Borrowed(&group.summary);
            if let Some(staleness) = &self.staleness {
                staleness.mark_summary(summary.to_mut());
            }
            summary
        });
        summaries.collect()
    }
}

/// One cluster's groups, now or in the past.
enum Roll {
    Now(Current),
    Past(Vec<Group>),
}

impl Roll {
    fn summaries(&self) -> Vec<Cow<'_, GroupSummary>> {
        match self {
            Roll::Now(current) => current.summaries(),
            Roll::Past(groups) => groups.iter().map(|group| Cow::Borrowed(&group.summary)).collect(),
        }
    }
}

impl Engine {
    pub async fn groups(&self, query: &GroupsQuery) -> Result<Groups, ApiError> {
        self.check_groups_query(query)?;
        let rolls = self.rolls(query).await?;
        let summaries: Vec<_> = rolls.iter().map(|(cluster, roll)| (&cluster.name, roll.summaries())).collect();
        let candidates: Vec<Candidate<'_>> =
            summaries.iter().flat_map(|(cluster, groups)| groups.iter().map(|group| (*cluster, &**group))).collect();
        let mut listing = views::list_groups(candidates, query);
        for (cluster, _) in rolls.iter().filter(|_| query.trend) {
            let own = listing.groups.iter_mut().filter(|group| group.cluster == cluster.name);
            super::history::add_trends(cluster, own.collect(), query.at).await;
        }
        Ok(listing)
    }

    fn check_groups_query(&self, query: &GroupsQuery) -> Result<(), ApiError> {
        if query.trend && query.limit.is_none_or(|limit| limit > MAX_TRENDS) {
            return Err(bad_request(format!("`trend` needs a `limit` of at most {MAX_TRENDS}")));
        }
        self.check_team(query.team.as_deref())
    }

    /// Of several clusters, those that have nothing to show are left out, unless that is all of them.
    async fn rolls(&self, query: &GroupsQuery) -> Result<Vec<(&Arc<Watched>, Roll)>, ApiError> {
        let clusters = self.chosen_clusters(query.cluster.as_deref())?;
        let (mut rolls, mut failure) = (Vec::new(), None);
        for cluster in clusters {
            let roll = match query.at {
                Some(at) => past::summaries(cluster, at).await.map(Roll::Past),
                None => cluster.current(now()).map(Roll::Now),
            };
            match roll {
                Ok(roll) => rolls.push((cluster, roll)),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.filter(|_| rolls.is_empty()).map_or(Ok(rolls), Err)
    }

    pub async fn group(&self, query: &GroupQuery) -> Result<GroupDetail, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let group = match query.at {
            Some(at) => past::group(cluster, &query.name, at).await?,
            None => current_group(cluster, &query.name)?,
        };
        let mut detail = views::group_detail(cluster.name.clone(), group, query);
        if query.at.is_none() && !detail.group.summary.stale {
            cluster.commits.annotate(&mut detail.group);
        }
        Ok(detail)
    }

    /// As the file that `kafka-consumer-groups` reads. Offsets that are not current are refused, not passed off.
    pub async fn offsets(&self, OffsetsQuery { cluster, group, at }: OffsetsQuery) -> Result<String, ApiError> {
        let group = self.group(&GroupQuery { cluster, name: group, at, ..GroupQuery::default() }).await?.group;
        if group.summary.stale {
            return Err(ApiError::new(
                ErrorCode::Unavailable,
                format!("the offsets are not current: {}", group.summary.reason),
            ));
        }
        let moves = group.partitions.into_iter().map(|p| Move {
            topic: p.topic,
            partition: p.partition,
            to: p.committed,
            ..Move::default()
        });
        Ok(write_offsets(&[Plan { moves: moves.collect(), ..Plan::default() }]))
    }

    pub fn team_standings(&self) -> Teams {
        let currents: Vec<_> = self.clusters.iter().filter_map(|cluster| cluster.current(now()).ok()).collect();
        let groups: Vec<_> = currents.iter().flat_map(Current::summaries).collect();
        let counts = |team: Option<&str>| {
            views::count_statuses(groups.iter().map(|group| &**group).filter(|group| group.team.as_deref() == team))
        };
        let teams = self.teams().into_iter().map(|team| TeamStanding { counts: counts(Some(&team.name)), team });
        Teams { teams: teams.collect(), no_team: counts(None) }
    }
}

fn current_group(cluster: &Watched, name: &str) -> Result<Group, ApiError> {
    let Current { snapshot, staleness } = cluster.current(now())?;
    let mut group =
        snapshot.groups.get(name).ok_or_else(|| not_found(cluster, format_args!("has no group `{name}`")))?.unpacked();
    if let Some(staleness) = staleness {
        staleness.mark(&mut group);
    }
    Ok(group)
}
