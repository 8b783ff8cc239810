//! Connects to PostgreSQL or MySQL.

use std::time::Duration;

use sqlx::mysql::{MySqlConnectOptions, MySqlConnection};
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Database, Executor};
use tidemark_types::{Millis, SECOND};
use url::Url;

use super::dialect::Dialect;
use super::session::{Connections, Pool};
use crate::error::{Error, OpenErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Connects once, to report a wrong address, password or certificate. A pool would retry without saying why.
pub async fn try_connecting(dialect: Dialect, url: &Url) -> Result<(), OpenErrorKind> {
    let connecting = async {
        match dialect {
            Dialect::Postgres => PgConnectOptions::from_url(url)?.connect().await?.close().await,
            _ => MySqlConnectOptions::from_url(url)?.connect().await?.close().await,
        }
    };
    Ok(tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| Error::Unreachable)??)
}

/// The server ends a transaction that is idle for `idle_timeout`, so that a frozen replica keeps no lock.
pub fn pool(dialect: Dialect, url: &Url, connections: u32, idle_timeout: Millis) -> sqlx::Result<Pool> {
    Ok(Pool::new(match dialect {
        Dialect::Postgres => {
            let options = options::<sqlx::Postgres>(connections).after_connect(move |connection, _| {
                let setting = format!("SET idle_in_transaction_session_timeout = {idle_timeout}");
                Box::pin(async move { connection.execute(AssertSqlSafe(setting)).await.map(drop) })
            });
            Connections::Postgres(options.connect_lazy_with(PgConnectOptions::from_url(url)?))
        }
        _ => {
            let options = options::<sqlx::MySql>(connections)
                .after_connect(move |connection, _| Box::pin(set_up_mysql(connection, idle_timeout)));
            Connections::MySql(options.connect_lazy_with(MySqlConnectOptions::from_url(url)?))
        }
    }))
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
