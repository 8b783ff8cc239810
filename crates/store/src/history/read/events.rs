//! Stores and lists events.

use std::ops::RangeInclusive;

use tidemark_types::{Event, EventKind, Millis, Name};

use crate::Archive;
use crate::error::Result;
use crate::format::blob;
use crate::format::fields::{status_code, status_from};
use crate::sql::{PAGE, Session, Value, key, sql};

/// Kind, group, topic, status and message.
type Body = (EventKind, Option<Name>, Option<Name>, Option<i64>, String);

pub async fn insert(database: &mut Session, cluster_id: i64, events: &[Event]) -> Result<()> {
    for event in events {
        let body = (event.kind, &event.group, &event.topic, event.status.map(status_code), &event.message);
        let group = event.group.as_deref().map_or(Value::Bytes(None), key);
        let insert = "INSERT INTO events (cluster_id, at, group_key, body) VALUES (?, ?, ?, ?)";
        database.run(sql!(insert, cluster_id, event.at, group, blob::encode(&body)?)).await?;
    }
    Ok(())
}

fn decode(at: Millis, body: &[u8]) -> Result<Event> {
    let (kind, group, topic, code, message): Body = blob::decode(body)?;
    Ok(Event { at, kind, group, topic, status: code.map(status_from), message })
}

/// Whose events to read.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Everything,
    Group(&'a str),
    Topics(&'a [Name]),
}

impl Archive {
    /// For what no poll sees.
    pub async fn add_events(&self, events: &[Event]) -> Result<()> {
        let mut transaction = self.store.writers.transaction().await?;
        insert(&mut transaction, self.cluster_id, events).await?;
        transaction.commit().await
    }

    /// Newest first. With a group come the events of the topics given beside it.
    pub async fn events(
        &self,
        of: Option<(&str, &[Name])>,
        period: RangeInclusive<Millis>,
        limit: usize,
        now: Millis,
    ) -> Result<Vec<Event>> {
        let period = self.horizon(now).max(*period.start())..=*period.end();
        let Some((group, topics)) = of else { return self.newest_events(Subject::Everything, &period, limit).await };
        let mut events = self.newest_events(Subject::Group(group), &period, limit).await?;
        events.extend(self.newest_events(Subject::Topics(topics), &period, limit).await?);
        events.sort_by_key(|event| std::cmp::Reverse(event.at));
        events.truncate(limit);
        Ok(events)
    }

    async fn newest_events(
        &self,
        subject: Subject<'_>,
        period: &RangeInclusive<Millis>,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let is_wanted = |event: &Event| match subject {
            Subject::Topics(topics) => event.topic.as_ref().is_some_and(|topic| topics.contains(topic)),
            _ => true,
        };
        let (mut events, mut before) = (Vec::new(), Some((*period.end(), i64::MAX)));
        while let Some(place) = before.filter(|_| events.len() < limit) {
            let page = self.page_of_events(subject, *period.start(), place).await?;
            before = page.get(PAGE - 1).map(|(at, id, _)| (*at, *id));
            let readable = page.iter().filter_map(|(at, _, body)| {
                decode(*at, body)
                    .inspect_err(|error| crate::damage::report(format_args!("an event of {at}"), error))
                    .ok()
            });
            events.extend(readable.filter(is_wanted).take(limit - events.len()));
        }
        Ok(events)
    }

    /// Those before a time and id.
    async fn page_of_events(
        &self,
        subject: Subject<'_>,
        from: Millis,
        (at, id): (Millis, i64),
    ) -> Result<Vec<(Millis, i64, Vec<u8>)>> {
        let (condition, group) = match subject {
            Subject::Everything => ("", None),
            Subject::Group(name) => ("AND group_key = ?", Some(key(name))),
            Subject::Topics(_) => ("AND group_key IS NULL", None),
        };
        let select = format!(
            "SELECT at, id, body FROM events WHERE cluster_id = ? AND at BETWEEN ? AND ? AND (at < ? OR id < ?) {condition} \
            ORDER BY at DESC, id DESC LIMIT {PAGE}"
        );
        let mut select = sql!(select, self.cluster_id, from, at, at, id);
        select.values.extend(group);
        self.store.readers.session().await?.all(select).await
    }
}
