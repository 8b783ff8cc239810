//! Connects to PostgreSQL or MySQL.

use std::time::Duration;

use sqlx::mysql::{MySqlConnectOptions, MySqlConnection};
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Database, Executor};
use tidemark_types::{Millis, SECOND};
use url::Url;

use super::session::Connections;
use super::{Dialect, Pool};
use crate::error::Refusal;

const PATIENCE: Duration = Duration::from_secs(10);

/// A pool retries in silence, so this is what names a wrong address, password or certificate.
pub async fn try_connecting(dialect: Dialect, url: &Url) -> Result<(), Refusal> {
    let connecting = async {
        match dialect {
            Dialect::Postgres => PgConnectOptions::from_url(url)?.connect().await?.close().await,
            _ => MySqlConnectOptions::from_url(url)?.connect().await?.close().await,
        }
    };
    Ok(tokio::time::timeout(PATIENCE, connecting).await.map_err(|_| crate::Error::Away)??)
}

/// The server ends a transaction that stands idle for `longest_pause`, so that a frozen replica keeps no lock.
pub fn pool(dialect: Dialect, url: &Url, connections: u32, longest_pause: Millis) -> sqlx::Result<Pool> {
    Ok(Pool::new(match dialect {
        Dialect::Postgres => {
            let options = options::<sqlx::Postgres>(connections).after_connect(move |connection, _| {
                let setting = format!("SET idle_in_transaction_session_timeout = {longest_pause}");
                Box::pin(async move { connection.execute(AssertSqlSafe(setting)).await.map(drop) })
            });
            Connections::Postgres(options.connect_lazy_with(PgConnectOptions::from_url(url)?))
        }
        _ => {
            let options = options::<sqlx::MySql>(connections)
                .after_connect(move |connection, _| Box::pin(set_up_mysql(connection, longest_pause)));
            Connections::MySql(options.connect_lazy_with(MySqlConnectOptions::from_url(url)?))
        }
    }))
}

fn options<D: Database>(connections: u32) -> PoolOptions<D> {
    PoolOptions::new().max_connections(connections).acquire_timeout(PATIENCE)
}

async fn set_up_mysql(connection: &mut MySqlConnection, longest_pause: Millis) -> sqlx::Result<()> {
    // As in PostgreSQL. The default locks the gaps between rows, and so one cluster's writer would wait for another's.
    connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await?;
    let set = |limit| AssertSqlSafe(format!("SET SESSION {limit} = {}", (longest_pause + SECOND - 1) / SECOND));
    // Only MariaDB has the first. The second also ends idle connections, which the pool then replaces.
    if connection.execute(set("idle_transaction_timeout")).await.is_err() {
        connection.execute(set("wait_timeout")).await?;
    }
    Ok(())
}
