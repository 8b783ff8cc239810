//! Durable state that is not history. A record is JSON, so that a later version can add fields to it.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemark_types::Millis;

use crate::Store;
use crate::error::{Error, Result};
use crate::format::blob;

/// Numbers are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shelf {
    OpenAlerts = 0,
    PastAlerts = 1,
    Pages = 2,
    Outbox = 3,
    Silences = 4,
    Deliveries = 5,
    Audit = 6,
    Accounts = 7,
    Tokens = 8,
    Sessions = 9,
}

#[derive(Debug)]
struct Record {
    subject: String,
    at: Millis,
    json: String,
}

/// Changes that are written together or not at all. A later change to a record replaces an earlier one.
#[derive(Debug, Default)]
pub struct Batch(BTreeMap<(Shelf, String), Option<Record>>);

impl Batch {
    /// Records can be looked up by `subject`, and come in order of `at`.
    pub fn put(&mut self, shelf: Shelf, name: &str, (subject, at): (&str, Millis), value: &impl Serialize) {
        match serde_json::to_string(value) {
            Ok(json) => {
                _ = self.0.insert((shelf, name.to_owned()), Some(Record { subject: subject.to_owned(), at, json }))
            }
            Err(error) => tracing::error!("a record of {shelf:?} cannot be kept: {error}"),
        }
    }

    pub fn remove(&mut self, shelf: Shelf, name: &str) {
        self.0.insert((shelf, name.to_owned()), None);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes back a batch that could not be written.
    pub fn follow(&mut self, mut earlier: Batch) {
        earlier.0.append(&mut self.0);
        *self = earlier;
    }
}

impl Store {
    pub async fn write(&self, batch: &Batch) -> Result<()> {
        let mut transaction = self.writer.begin().await?;
        for ((shelf, name), record) in &batch.0 {
            let delete = sqlx::query("DELETE FROM records WHERE shelf = ? AND name = ?");
            delete.bind(*shelf as i32).bind(name.as_bytes()).execute(&mut *transaction).await?;
            let Some(Record { subject, at, json }) = record else { continue };
            sqlx::query("INSERT INTO records (shelf, name, subject, at, body) VALUES (?, ?, ?, ?, ?)")
                .bind(*shelf as i32)
                .bind(name.as_bytes())
                .bind(subject.as_bytes())
                .bind(at)
                .bind(blob::encode(json)?)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn find<T: DeserializeOwned>(&self, shelf: Shelf, name: &str) -> Result<Option<T>> {
        let select = sqlx::query_scalar::<_, Vec<u8>>("SELECT body FROM records WHERE shelf = ? AND name = ?");
        select
            .bind(shelf as i32)
            .bind(name.as_bytes())
            .fetch_optional(&self.readers)
            .await?
            .as_deref()
            .map(decode)
            .transpose()
    }

    /// Damaged records count too.
    pub async fn has_any(&self, shelf: Shelf) -> Result<bool> {
        let select = sqlx::query("SELECT 1 FROM records WHERE shelf = ? LIMIT 1");
        Ok(select.bind(shelf as i32).fetch_optional(&self.readers).await?.is_some())
    }

    /// Oldest first.
    pub async fn all<T: DeserializeOwned>(&self, shelf: Shelf) -> Result<Vec<T>> {
        let mut all = self.newest(shelf, None, Millis::MAX, usize::MAX, |_| true).await?;
        all.reverse();
        Ok(all)
    }

    /// From `until` backwards. A damaged record is left out, and logged.
    pub async fn newest<T: DeserializeOwned>(
        &self,
        shelf: Shelf,
        subject: Option<&str>,
        until: Millis,
        limit: usize,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let query = match subject {
            None => sqlx::query_scalar::<_, Vec<u8>>(
                "SELECT body FROM records WHERE shelf = ? AND at <= ? ORDER BY at DESC",
            ),
            Some(subject) => sqlx::query_scalar(
                "SELECT body FROM records WHERE subject = ? AND shelf = ? AND at <= ? ORDER BY at DESC",
            )
            .bind(subject.as_bytes()),
        };
        let mut bodies = query.bind(shelf as i32).bind(until).fetch(&self.readers);
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(body) = bodies.try_next().await?
        {
            let record =
                decode(&body).inspect_err(|error| crate::damage::report(format_args!("a record of {shelf:?}"), error));
            found.extend(record.ok().filter(&is_wanted));
        }
        Ok(found)
    }

    pub async fn forget(&self, shelf: Shelf, before: Millis) -> Result<()> {
        let delete = sqlx::query("DELETE FROM records WHERE shelf = ? AND at < ?");
        delete.bind(shelf as i32).bind(before).execute(&self.writer).await?;
        Ok(())
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_str(&blob::decode::<String>(body)?).map_err(|_| Error::Damaged("a record's content is malformed"))
}
