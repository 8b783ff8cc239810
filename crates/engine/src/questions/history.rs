use std::ops::RangeInclusive;
use std::sync::Arc;

use tidemark_core::heat::Heat;
use tidemark_core::history::peaks;
use tidemark_core::views::readers_of;
use tidemark_store::Scope;
use tidemark_types::{
    ApiError, EventQuery, Events, HOUR, HeatMap, HeatMapQuery, History, HistoryQuery, ListedGroup, Millis, Name,
    ReaderHistory, TopicHistory, TopicHistoryQuery,
};

use super::{bad_request, not_found, read_store, within};
use crate::watched::Watched;
use crate::{Engine, now};

const DEFAULT_POINTS: u32 = 1_000;
const DEFAULT_EVENTS: u32 = 200;
const MAX_EVENTS: u32 = 10_000;
const MAX_READERS: usize = 100;
const TREND_SPELLS: usize = 30;
const POLLS_IN_SPELL: Millis = 3;

impl Engine {
    pub async fn history(&self, query: &HistoryQuery) -> Result<History, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let cap = within("points", query.points, DEFAULT_POINTS, HistoryQuery::MAX_POINTS)?;
        let (scope, period) = (scope(query)?, period(query.from, query.to, query.span)?);
        curve(cluster, scope, period, cap).await?.ok_or_else(|| {
            let partition = query.partition.map(|number| format!(" partition {number} of")).unwrap_or_default();
            let place = query.topic.as_ref().map(|topic| format!(" on{partition} `{topic}`")).unwrap_or_default();
            not_found(cluster, format_args!("has no history of group `{}`{place}", query.group))
        })
    }

    pub async fn topic_history(&self, query: &TopicHistoryQuery) -> Result<TopicHistory, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let (cap, period) = (
            within("points", query.points, DEFAULT_POINTS, DEFAULT_POINTS)?,
            period(query.from, query.to, query.span)?,
        );
        let topic = Name::from(query.name.as_str());
        let produced = curve(cluster, Scope::Produced(topic.clone()), period.clone(), cap).await?;
        let produced = produced.ok_or_else(|| not_found(cluster, format_args!("has no history of topic `{topic}`")))?;
        let mut groups = Vec::new();
        for reader in readers_of(&cluster.current(now())?.snapshot, &topic, false).into_iter().take(MAX_READERS) {
            let history = curve(cluster, Scope::Topic(reader.name.clone(), topic.clone()), period.clone(), cap).await?;
            groups.extend(history.map(|history| ReaderHistory { name: reader.name, history }));
        }
        Ok(TopicHistory { produced, groups })
    }

    pub async fn heat_map(&self, query: &HeatMapQuery) -> Result<HeatMap, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let heat = Heat::new(period(query.from, query.to, query.span)?, cluster.refresh);
        let (group, topic) = (Name::from(query.group.as_str()), query.topic.clone());
        let map =
            read_store(cluster, async move |archive| archive.heat_map(&group, topic.as_deref(), heat, now()).await)
                .await?;
        map.ok_or_else(|| {
            not_found(cluster, format_args!("has no history of the partitions of group `{}`", query.group))
        })
    }

    pub async fn events(&self, query: &EventQuery) -> Result<Events, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let (limit, period) = (
            within("limit", query.limit, DEFAULT_EVENTS, MAX_EVENTS)?,
            period(query.from.or(Some(0)), query.to, None)?,
        );
        let group = query.group.clone();
        let topics = cluster
            .state()
            .snapshot
            .and_then(|snapshot| Some(snapshot.groups.get(group.as_deref()?)?.summary.topics.clone()));
        let events = read_store(cluster, async move |archive| {
            archive
                .events(
                    group.as_deref().map(|group| (group, topics.as_deref().unwrap_or_default())),
                    period,
                    limit,
                    now(),
                )
                .await
        });
        Ok(Events { events: events.await? })
    }
}

/// A store that fails costs the sparklines, not the list.
pub async fn add_trends(cluster: &Arc<Watched>, groups: Vec<&mut ListedGroup>, at: Option<Millis>) {
    let known = if at.is_none() { cluster.state().trends } else { Arc::default() };
    let lock = || crate::lock(&known);
    let wanted: Vec<_> =
        groups.iter().map(|group| group.summary.name.clone()).filter(|name| !lock().contains_key(name)).collect();
    let spell = POLLS_IN_SPELL * cluster.refresh;
    let to = at.unwrap_or_else(now);
    let read = read_store(cluster, async move |archive| {
        let mut trends = Vec::new();
        for name in wanted {
            let from = to - spell * TREND_SPELLS as Millis;
            let history = archive
                .history(&Scope::Group(name.clone()), from, to, HistoryQuery::MAX_POINTS as usize, now())
                .await?;
            trends.push((name, peaks(&history.unwrap_or_default().points, to, spell, TREND_SPELLS)));
        }
        Ok(trends)
    });
    let trends = read.await.unwrap_or_default();
    let mut known = lock();
    known.extend(trends);
    groups.into_iter().for_each(|group| group.trend = known.get(&group.summary.name).cloned().unwrap_or_default());
}

async fn curve(
    cluster: &Arc<Watched>,
    scope: Scope,
    period: RangeInclusive<Millis>,
    cap: usize,
) -> Result<Option<History>, ApiError> {
    read_store(cluster, async move |archive| archive.history(&scope, *period.start(), *period.end(), cap, now()).await)
        .await
}

fn scope(query: &HistoryQuery) -> Result<Scope, ApiError> {
    let group = Name::from(query.group.as_str());
    match (query.topic.as_deref().map(Name::from), query.partition.map(u32::try_from)) {
        (None, None) => Ok(Scope::Group(group)),
        (Some(topic), None) => Ok(Scope::Topic(group, topic)),
        (Some(topic), Some(Ok(partition))) => Ok(Scope::Partition(group, topic, partition)),
        (Some(_), Some(Err(_))) => Err(bad_request("`partition` cannot be negative")),
        (None, Some(_)) => Err(bad_request("`partition` needs `topic`")),
    }
}

/// Kept within what arithmetic on times can bear, whatever a request says.
pub(super) fn period(
    from: Option<Millis>,
    to: Option<Millis>,
    span: Option<Millis>,
) -> Result<RangeInclusive<Millis>, ApiError> {
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(bad_request("`from` is after `to`"));
    }
    if span.is_some_and(|span| span < 0) {
        return Err(bad_request("`span` cannot be negative"));
    }
    let bearable = |time: Millis| time.clamp(0, Millis::MAX / 4);
    let to = bearable(to.unwrap_or_else(|| now().max(from.unwrap_or(0))));
    Ok(bearable(from.unwrap_or(to - span.unwrap_or(HOUR)))..=to)
}
