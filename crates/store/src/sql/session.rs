//! Connection pools, and sessions that run statements on one connection.

use std::time::Duration;

use sqlx::mysql::MySqlRow;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, FromRow, MySql, Postgres, Sqlite};
use tokio::sync::watch;

use super::dialect::Dialect;
use super::statement::{Statement, Value};
use crate::error::{Error, Result};

/// Ends a statement on a connection that hangs. It is long because deleting old history can take minutes.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(15 * 60);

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

/// Runs the same code for each kind of database.
macro_rules! on_any_database {
    ($kind:ident, $value:expr, |$inner:ident| $work:expr) => {
        match $value {
            $kind::Sqlite($inner) => $work,
            $kind::Postgres($inner) => $work,
            $kind::MySql($inner) => $work,
        }
    };
}

macro_rules! bind_values {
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
    /// While this is true, every statement fails at once instead of waiting for its own timeout.
    pub(crate) is_unreachable: watch::Sender<bool>,
}

pub struct Session {
    connection: Connection,
    pub dialect: Dialect,
    is_unreachable: watch::Sender<bool>,
    is_in_statement: bool,
    is_in_transaction: bool,
}

async fn run_unless_unreachable<T>(
    is_unreachable: &watch::Sender<bool>,
    work: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let mut is_unreachable = is_unreachable.subscribe();
    tokio::select! {
        biased;
        _ = is_unreachable.wait_for(|is_unreachable| *is_unreachable) => Err(Error::Unreachable),
        outcome = tokio::time::timeout(STATEMENT_TIMEOUT, work) => Ok(outcome.map_err(|_| Error::Unreachable)??),
    }
}

impl Pool {
    pub(super) fn new(connections: Connections) -> Self {
        Self { connections, is_unreachable: watch::Sender::new(false) }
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
        let connection = run_unless_unreachable(&self.is_unreachable, Box::pin(acquiring)).await?;
        let is_unreachable = self.is_unreachable.clone();
        Ok(Session {
            connection,
            dialect: self.dialect(),
            is_unreachable,
            is_in_statement: false,
            is_in_transaction: false,
        })
    }

    pub async fn transaction(&self) -> Result<Session> {
        let mut session = self.session().await?;
        session.run_unprepared(self.dialect().begin()).await?;
        session.is_in_transaction = true;
        Ok(session)
    }

    pub async fn close(&self) {
        on_any_database!(Connections, &self.connections, |pool| pool.close().await);
    }
}

impl Session {
    /// Returns the number of rows that the statement matched.
    pub async fn run(&mut self, Statement { text, values }: Statement<'_>) -> Result<u64> {
        let text = AssertSqlSafe(self.dialect.placeholders(&text));
        self.is_in_statement = true;
        let outcome = on_any_database!(Connection, &mut self.connection, |connection| {
            let running = bind_values!(sqlx::query(text), values).execute(&mut **connection);
            run_unless_unreachable(&self.is_unreachable, Box::pin(running)).await.map(|done| done.rows_affected())
        });
        self.finish_statement(outcome)
    }

    /// For statements that cannot be prepared.
    pub async fn run_unprepared(&mut self, text: &'static str) -> Result<()> {
        self.is_in_statement = true;
        let outcome = on_any_database!(Connection, &mut self.connection, |connection| {
            run_unless_unreachable(&self.is_unreachable, sqlx::Executor::execute(&mut **connection, text))
                .await
                .map(drop)
        });
        self.finish_statement(outcome)
    }

    pub async fn fetch_all<R: Row>(&mut self, Statement { text, values }: Statement<'_>) -> Result<Vec<R>> {
        let text = AssertSqlSafe(self.dialect.placeholders(&text));
        self.is_in_statement = true;
        let outcome = on_any_database!(Connection, &mut self.connection, |connection| {
            run_unless_unreachable(
                &self.is_unreachable,
                Box::pin(bind_values!(sqlx::query_as(text), values).fetch_all(&mut **connection)),
            )
            .await
        });
        self.finish_statement(outcome)
    }

    /// For a query with one column.
    pub async fn fetch_column<T>(&mut self, statement: Statement<'_>) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.fetch_all::<(T,)>(statement).await?.into_iter().map(|(value,)| value).collect())
    }

    /// For a query that finds at most one integer.
    pub async fn fetch_number(&mut self, statement: Statement<'_>) -> Result<Option<i64>> {
        Ok(self.fetch_column::<i64>(statement).await?.pop())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.run_unprepared("COMMIT").await?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// After a timeout the statement may still be running, so the connection must not return to the pool.
    fn finish_statement<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.is_in_statement = matches!(outcome, Err(Error::Unreachable));
        outcome
    }
}

impl Drop for Session {
    /// Closing the connection rolls its transaction back, without waiting for a response that may never come.
    fn drop(&mut self) {
        if self.is_in_statement || self.is_in_transaction {
            on_any_database!(Connection, &mut self.connection, |connection| connection.close_on_drop());
        }
    }
}
