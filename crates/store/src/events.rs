//! Stores and lists events.

use std::ops::RangeInclusive;

use futures::TryStreamExt;
use sqlx::SqliteConnection;
use tidemark_types::{Event, EventKind, Millis, Name};

use crate::Archive;
use crate::error::Result;
use crate::format::blob;
use crate::format::fields::{status_code, status_from};

/// Kind, group, topic, status and message.
type Body = (EventKind, Option<Name>, Option<Name>, Option<i64>, String);

pub async fn insert(database: &mut SqliteConnection, cluster_id: i64, events: &[Event]) -> Result<()> {
    for event in events {
        let body = (event.kind, &event.group, &event.topic, event.status.map(status_code), &event.message);
        sqlx::query("INSERT INTO events (cluster_id, at, group_name, body) VALUES (?, ?, ?, ?)")
            .bind(cluster_id)
            .bind(event.at)
            .bind(event.group.as_deref().map(str::as_bytes))
            .bind(blob::encode(&body)?)
            .execute(&mut *database)
            .await?;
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
        let mut transaction = self.store.writer.begin().await?;
        insert(&mut transaction, self.cluster_id, events).await?;
        Ok(transaction.commit().await?)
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
        macro_rules! select {
            ($condition:literal) => {
                sqlx::query_as::<_, (Millis, Vec<u8>)>(concat!(
                    "SELECT at, body FROM events WHERE ",
                    $condition,
                    " cluster_id = ? AND at BETWEEN ? AND ? ORDER BY at DESC, id DESC"
                ))
            };
        }
        let query = match subject {
            Subject::Everything => select!(""),
            Subject::Group(name) => select!("group_name = ? AND").bind(name.as_bytes()),
            Subject::Topics(_) => select!("group_name IS NULL AND"),
        };
        let is_wanted = |event: &Event| match subject {
            Subject::Topics(topics) => event.topic.as_ref().is_some_and(|topic| topics.contains(topic)),
            _ => true,
        };
        let mut rows = query.bind(self.cluster_id).bind(period.start()).bind(period.end()).fetch(&self.store.readers);
        let mut events = Vec::new();
        while events.len() < limit
            && let Some((at, body)) = rows.try_next().await?
        {
            let event =
                decode(at, &body).inspect_err(|error| crate::damage::report(format_args!("an event of {at}"), error));
            events.extend(event.ok().filter(is_wanted));
        }
        Ok(events)
    }
}
