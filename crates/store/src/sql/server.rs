//! Connects to PostgreSQL or MySQL.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use sqlx::mysql::{MySqlConnectOptions, MySqlConnection};
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Database, Executor};
use tidemark_types::{Millis, SECOND};
use url::Url;

use super::dialect::Dialect;
use super::session::{Connections, Pool, PoolSettings};
use crate::error::{Error, OpenErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Connects once, to report a wrong address, password or certificate. A pool would retry without saying why. Returns the
/// time of a round trip.
pub async fn try_connecting(dialect: Dialect, url: &Url) -> Result<Duration, OpenErrorKind> {
    let connecting = async {
        match dialect {
            Dialect::Postgres => measure_round_trip(postgres_options(url)?.connect().await?).await,
            _ => measure_round_trip(MySqlConnectOptions::from_url(url)?.connect().await?).await,
        }
    };
    Ok(tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| Error::Unreachable)??)
}

/// Takes the fastest of three, because a busy machine makes some slow.
async fn measure_round_trip<C: Connection>(mut connection: C) -> sqlx::Result<Duration>
where
    for<'c> &'c mut C: Executor<'c>,
{
    let mut fastest = Duration::MAX;
    for _ in 0..3 {
        let started_at = Instant::now();
        connection.execute("SELECT 1").await?;
        fastest = fastest.min(started_at.elapsed());
    }
    connection.close().await.map(|()| fastest)
}

/// PgBouncer refuses `extra_float_digits`, and in transaction mode it loses named statements. A statement holds
/// its values, so it must not be logged.
fn postgres_options(url: &Url) -> sqlx::Result<PgConnectOptions> {
    Ok(PgConnectOptions::from_url(url)?
        .extra_float_digits(None)
        .statement_cache_capacity(0)
        .disable_statement_logging())
}

/// The pool has at most the end of `connections`, and shrinks to their start. The server ends a transaction that is idle
/// for `idle_timeout`.
pub fn pool(dialect: Dialect, url: &Url, connections: RangeInclusive<u32>, idle_timeout: Millis) -> sqlx::Result<Pool> {
    let (kept, most) = connections.into_inner();
    let connections = match dialect {
        Dialect::Postgres => Connections::Postgres(options(most).connect_lazy_with(postgres_options(url)?)),
        _ => {
            let options = options::<sqlx::MySql>(most)
                .after_connect(move |connection, _| Box::pin(set_up_mysql(connection, idle_timeout)));
            Connections::MySql(options.connect_lazy_with(MySqlConnectOptions::from_url(url)?))
        }
    };
    Ok(Pool::new(connections, PoolSettings { idle_timeout, kept_connections: Some(kept), files: None }))
}

fn options<D: Database>(connections: u32) -> PoolOptions<D> {
    PoolOptions::new().max_connections(connections).acquire_timeout(CONNECT_TIMEOUT)
}

async fn set_up_mysql(connection: &mut MySqlConnection, idle_timeout: Millis) -> sqlx::Result<()> {
    // As in PostgreSQL. MySQL's default locks the gaps between rows, so two clusters' writers would block each other.
    connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await?;
    let set = |limit| AssertSqlSafe(format!("SET SESSION {limit} = {}", (idle_timeout + SECOND - 1) / SECOND));
    // Only MariaDB has `idle_transaction_timeout`. `wait_timeout` also ends idle connections, which the pool then replaces.
    if connection.execute(set("idle_transaction_timeout")).await.is_err() {
        connection.execute(set("wait_timeout")).await?;
    }
    Ok(())
}
