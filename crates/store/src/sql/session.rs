//! Pools of connections, and the statements that run on one.

use std::time::Duration;

use sqlx::mysql::MySqlRow;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, FromRow, MySql, Postgres, Sqlite};
use tokio::sync::watch;

use super::{Dialect, Statement, Value};
use crate::error::{Error, Result};

/// Against a single connection that hangs; deleting old history can take minutes.
const LONGEST_STATEMENT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub enum Connections {
    Sqlite(sqlx::Pool<Sqlite>),
    Postgres(sqlx::Pool<Postgres>),
    MySql(sqlx::Pool<MySql>),
}

enum Connection {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
    MySql(PoolConnection<MySql>),
}

/// The same code for whichever database it is.
macro_rules! on_any {
    ($kind:ident, $value:expr, |$inner:ident| $work:expr) => {
        match $value {
            $kind::Sqlite($inner) => $work,
            $kind::Postgres($inner) => $work,
            $kind::MySql($inner) => $work,
        }
    };
}

macro_rules! bound {
    ($query:expr, $values:expr) => {
        $values.iter().fold($query, |query, value| match value {
            Value::Number(number) => query.bind(*number),
            Value::Bytes(bytes) => query.bind(bytes.as_deref()),
        })
    };
}

/// A tuple of integers and byte vectors.
pub trait Row:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow> + Send + Unpin
{
}

impl<T> Row for T where
    T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow> + Send + Unpin
{
}

#[derive(Clone)]
pub struct Pool {
    pub(crate) connections: Connections,
    /// While it is true, all work fails at once rather than each piece by a timeout of its own.
    pub(crate) is_away: watch::Sender<bool>,
}

pub struct Session {
    connection: Connection,
    pub dialect: Dialect,
    is_away: watch::Sender<bool>,
    is_in_statement: bool,
    is_in_transaction: bool,
}

async fn unless_away<T>(is_away: &watch::Sender<bool>, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let mut is_away = is_away.subscribe();
    tokio::select! {
        biased;
        _ = is_away.wait_for(|is_away| *is_away) => Err(Error::Away),
        outcome = tokio::time::timeout(LONGEST_STATEMENT, work) => Ok(outcome.map_err(|_| Error::Away)??),
    }
}

impl Pool {
    pub(super) fn new(connections: Connections) -> Self {
        Self { connections, is_away: watch::Sender::new(false) }
    }

    pub fn dialect(&self) -> Dialect {
        match self.connections {
            Connections::Sqlite(_) => Dialect::Sqlite,
            Connections::Postgres(_) => Dialect::Postgres,
            Connections::MySql(_) => Dialect::MySql,
        }
    }

    pub async fn session(&self) -> Result<Session> {
        let acquiring = async {
            Ok(match &self.connections {
                Connections::Sqlite(pool) => Connection::Sqlite(pool.acquire().await?),
                Connections::Postgres(pool) => Connection::Postgres(pool.acquire().await?),
                Connections::MySql(pool) => Connection::MySql(pool.acquire().await?),
            })
        };
        let (connection, is_away) = (unless_away(&self.is_away, Box::pin(acquiring)).await?, self.is_away.clone());
        Ok(Session { connection, dialect: self.dialect(), is_away, is_in_statement: false, is_in_transaction: false })
    }

    pub async fn transaction(&self) -> Result<Session> {
        let mut session = self.session().await?;
        session.run_plain(self.dialect().begin()).await?;
        session.is_in_transaction = true;
        Ok(session)
    }

    pub async fn close(&self) {
        on_any!(Connections, &self.connections, |pool| pool.close().await);
    }
}

impl Session {
    /// Returns how many rows it matched.
    pub async fn run(&mut self, Statement { text, values }: Statement<'_>) -> Result<u64> {
        let text = AssertSqlSafe(self.dialect.placeholders(&text));
        self.is_in_statement = true;
        let outcome = on_any!(Connection, &mut self.connection, |connection| {
            let running = bound!(sqlx::query(text), values).execute(&mut **connection);
            unless_away(&self.is_away, Box::pin(running)).await.map(|done| done.rows_affected())
        });
        self.ended(outcome)
    }

    /// For what cannot be prepared.
    pub async fn run_plain(&mut self, text: &'static str) -> Result<()> {
        self.is_in_statement = true;
        let outcome = on_any!(Connection, &mut self.connection, |connection| {
            unless_away(&self.is_away, sqlx::Executor::execute(&mut **connection, text)).await.map(drop)
        });
        self.ended(outcome)
    }

    pub async fn all<R: Row>(&mut self, Statement { text, values }: Statement<'_>) -> Result<Vec<R>> {
        let text = AssertSqlSafe(self.dialect.placeholders(&text));
        self.is_in_statement = true;
        let outcome = on_any!(Connection, &mut self.connection, |connection| {
            unless_away(&self.is_away, Box::pin(bound!(sqlx::query_as(text), values).fetch_all(&mut **connection)))
                .await
        });
        self.ended(outcome)
    }

    /// The only column of each row.
    pub async fn column<T>(&mut self, statement: Statement<'_>) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.all::<(T,)>(statement).await?.into_iter().map(|(value,)| value).collect())
    }

    /// Of a statement that finds at most one.
    pub async fn number(&mut self, statement: Statement<'_>) -> Result<Option<i64>> {
        Ok(self.column::<i64>(statement).await?.pop())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.run_plain("COMMIT").await?;
        self.is_in_transaction = false;
        Ok(())
    }

    fn ended<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.is_in_statement = matches!(outcome, Err(Error::Away));
        outcome
    }
}

impl Drop for Session {
    /// Closing rolls a transaction back, and waits for no answer that may never come.
    fn drop(&mut self) {
        if self.is_in_statement || self.is_in_transaction {
            on_any!(Connection, &mut self.connection, |connection| connection.close_on_drop());
        }
    }
}
