//! Copies a SQLite installation, row for row, into an empty database on a server.

use futures::TryStreamExt;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Column, Row};

use crate::Store;
use crate::error::{Error, Result};
use crate::sql::{Connections, Session, Statement, Value, sql};

/// Each with whether its ids count up by themselves.
const TABLES: [(&str, bool); 10] = [
    ("clusters", true),
    ("leases", false),
    ("records", false),
    ("series", true),
    ("segments", true),
    ("chunks", false),
    ("rollups", false),
    ("events", true),
    ("frames", false),
    ("checkpoints", false),
];
/// Of one statement, well within what a server takes.
const MOST_ROWS: usize = 200;
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Rows {
    columns: Vec<String>,
    values: Vec<Value<'static>>,
    count: usize,
    bytes: usize,
}

impl Store {
    /// Whole or not at all. `report` is told the rows that are copied, and how many there are.
    pub async fn copy_into(&self, target: &Store, mut report: impl FnMut(u64, u64)) -> Result<u64> {
        let (Connections::Sqlite(file), true) = (&self.readers.connections, target.is_shared()) else {
            return Err(Error::Refused("only a SQLite file can be copied, and only into PostgreSQL or MySQL"));
        };
        let (mut moment, mut copied, mut total) = (file.begin().await?, 0, 0);
        for (table, _) in TABLES {
            total += sqlx::query_scalar::<_, u64>(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")))
                .fetch_one(&mut *moment)
                .await?;
        }
        let mut transaction = target.begin_when_empty().await?;
        for (table, has_ids) in TABLES {
            let (mut found, mut rows) =
                (sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *moment), Rows::default());
            while let Some(row) = found.try_next().await? {
                if rows.add(&row)? {
                    copied += std::mem::take(&mut rows).insert(&mut transaction, table).await?;
                    report(copied, total);
                }
            }
            copied += rows.insert(&mut transaction, table).await?;
            if let Some(statement) = transaction.dialect.continue_ids(table).filter(|_| has_ids) {
                transaction.run(sql!(statement)).await?;
            }
        }
        transaction.commit().await.map(|()| copied)
    }

    async fn begin_when_empty(&self) -> Result<Session> {
        let mut transaction = self.writers.transaction().await?;
        let select = sql!("SELECT id FROM clusters UNION ALL SELECT shelf FROM records LIMIT 1");
        if transaction.number(select).await?.is_some() {
            return Err(Error::Refused("a Tidemark has already used that database; copy into a new one"));
        }
        transaction.run(sql!("DELETE FROM leases")).await?;
        Ok(transaction)
    }
}

impl Rows {
    /// Returns whether they are enough for a statement.
    fn add(&mut self, row: &SqliteRow) -> Result<bool> {
        if self.count == 0 {
            self.columns = row.columns().iter().map(|column| column.name().to_owned()).collect();
        }
        for index in 0..row.len() {
            self.values.push(match row.try_get::<Option<Vec<u8>>, _>(index) {
                Ok(bytes) => {
                    self.bytes += bytes.as_ref().map_or(0, Vec::len);
                    Value::Bytes(bytes.map(Into::into))
                }
                Err(_) => Value::Number(row.try_get(index)?),
            });
        }
        self.count += 1;
        Ok(self.count >= MOST_ROWS || self.bytes >= MOST_BYTES)
    }

    async fn insert(self, database: &mut Session, table: &str) -> Result<u64> {
        let row = format!("({})", vec!["?"; self.columns.len()].join(", "));
        let text =
            format!("INSERT INTO {table} ({}) VALUES {}", self.columns.join(", "), vec![row; self.count].join(", "));
        if self.count == 0 { Ok(0) } else { database.run(Statement { text: text.into(), values: self.values }).await }
    }
}
