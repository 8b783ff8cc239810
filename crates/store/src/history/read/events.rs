//! Lists stored events.

use std::ops::RangeInclusive;

use tidemark_types::{Event, Millis, Name};

use crate::damage;
use crate::error::Result;
use crate::history::cluster::ClusterHistory;
use crate::history::format::records::decode_event;
use crate::history::tables::events::{EventFilter, fetch_before};
use crate::sql::ROWS_PER_QUERY;

impl ClusterHistory {
    /// Newest first. `group_and_topics` limits the list to the events of that group and of those topics.
    pub async fn events(
        &self,
        group_and_topics: Option<(&str, &[Name])>,
        period: RangeInclusive<Millis>,
        limit: usize,
        now: Millis,
    ) -> Result<Vec<Event>> {
        let period = self.retained_from(now).max(*period.start())..=*period.end();
        let Some((group, topics)) = group_and_topics else {
            return self.newest_events(EventFilter::All, &period, limit).await;
        };
        let mut events = self.newest_events(EventFilter::Group(group), &period, limit).await?;
        events.extend(self.newest_events(EventFilter::Topics(topics), &period, limit).await?);
        events.sort_by_key(|event| std::cmp::Reverse(event.at));
        events.truncate(limit);
        Ok(events)
    }

    /// A damaged event is logged and left out.
    async fn newest_events(
        &self,
        filter: EventFilter<'_>,
        period: &RangeInclusive<Millis>,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let is_wanted = |event: &Event| match filter {
            EventFilter::Topics(topics) => event.topic.as_ref().is_some_and(|topic| topics.contains(topic)),
            _ => true,
        };
        let mut events = Vec::new();
        let mut next_cursor = Some((*period.end(), i64::MAX));
        while let Some(cursor) = next_cursor.filter(|_| events.len() < limit) {
            let mut database = self.store.readers.session().await?;
            let rows = fetch_before(&mut database, self.cluster_id, filter, *period.start(), cursor).await?;
            next_cursor = rows.get(ROWS_PER_QUERY - 1).map(|(at, id, _)| (*at, *id));
            let readable = rows.iter().filter_map(|(at, _, body)| {
                decode_event(*at, body)
                    .inspect_err(|error| damage::report(format_args!("an event at {at}"), error))
                    .ok()
            });
            events.extend(readable.filter(is_wanted).take(limit - events.len()));
        }
        Ok(events)
    }
}
