//! Durable state that is not history. A record is JSON, so that a later version can add fields to it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemark_types::Millis;

use crate::error::{Error, Result};
use crate::format::blob;
use crate::sql::{PAGE, Session, key, sql};
use crate::{Fence, Store};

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
    Previews = 10,
    Excuses = 11,
    LastPolls = 12,
    AlertsEdition = 13,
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

impl Batch {
    async fn commit(&self, mut transaction: Session) -> Result<()> {
        for ((shelf, name), record) in &self.0 {
            delete(&mut transaction, *shelf, name).await?;
            let Some(Record { subject, at, json }) = record else { continue };
            let insert = "INSERT INTO records (shelf, name_key, subject_key, at, body) VALUES (?, ?, ?, ?, ?)";
            transaction.run(sql!(insert, *shelf as i64, key(name), key(subject), *at, blob::encode(json)?)).await?;
        }
        transaction.commit().await
    }
}

async fn delete(database: &mut Session, shelf: Shelf, name: &str) -> Result<bool> {
    Ok(database.run(sql!("DELETE FROM records WHERE shelf = ? AND name_key = ?", shelf as i64, key(name))).await? > 0)
}

impl Store {
    pub async fn write(&self, batch: &Batch) -> Result<()> {
        batch.commit(self.writers.transaction().await?).await
    }

    pub async fn write_under(&self, fence: Fence, batch: &Batch) -> Result<()> {
        batch.commit(self.transaction_under(fence).await?).await
    }

    /// Of any number who try at once, it returns true to one.
    pub async fn remove(&self, shelf: Shelf, name: &str) -> Result<bool> {
        delete(&mut self.writers.session().await?, shelf, name).await
    }

    pub async fn find<T: DeserializeOwned>(&self, shelf: Shelf, name: &str) -> Result<Option<T>> {
        let select = sql!("SELECT body FROM records WHERE shelf = ? AND name_key = ?", shelf as i64, key(name));
        self.readers.session().await?.column::<Vec<u8>>(select).await?.pop().as_deref().map(decode).transpose()
    }

    /// Damaged records count too.
    pub async fn has_any(&self, shelf: Shelf) -> Result<bool> {
        let select = sql!("SELECT at FROM records WHERE shelf = ? LIMIT 1", shelf as i64);
        Ok(self.readers.session().await?.number(select).await?.is_some())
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
        const AFTER_EVERY_KEY: [u8; 34] = [0xff; 34];
        let (mut found, mut before) = (Vec::new(), Some((until, AFTER_EVERY_KEY.to_vec())));
        while let Some(place) = before.filter(|_| found.len() < limit) {
            let page = self.page_of_records(shelf, subject, place).await?;
            before = page.get(PAGE - 1).map(|(at, name, _)| (*at, name.clone()));
            let readable = page.iter().filter_map(|(.., body)| {
                decode(body)
                    .inspect_err(|error| crate::damage::report(format_args!("a record of {shelf:?}"), error))
                    .ok()
            });
            found.extend(readable.filter(&is_wanted).take(limit - found.len()));
        }
        Ok(found)
    }

    /// Those before a time and key.
    async fn page_of_records(
        &self,
        shelf: Shelf,
        subject: Option<&str>,
        (at, name): (Millis, Vec<u8>),
    ) -> Result<Vec<(Millis, Vec<u8>, Vec<u8>)>> {
        let select = format!(
            "SELECT at, name_key, body FROM records WHERE shelf = ? AND at <= ? AND (at < ? OR name_key < ?) {} \
            ORDER BY at DESC, name_key DESC LIMIT {PAGE}",
            subject.map_or("", |_| "AND subject_key = ?")
        );
        let mut select = sql!(select, shelf as i64, at, at, name);
        select.values.extend(subject.map(key));
        self.readers.session().await?.all(select).await
    }

    pub async fn forget(&self, shelf: Shelf, before: Millis) -> Result<()> {
        let delete = sql!("DELETE FROM records WHERE shelf = ? AND at < ?", shelf as i64, before);
        self.writers.session().await?.run(delete).await.map(drop)
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_str(&blob::decode::<String>(body)?).map_err(|_| Error::Damaged("a record's content is malformed"))
}
