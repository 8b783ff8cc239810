//! A database for one test: a SQLite file, or a database of its own on a real server.

mod server;

use std::path::PathBuf;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection, SqliteConnection};

pub use self::server::{DatabaseServer, Make};

#[derive(Clone, Debug)]
pub struct Database {
    /// As `--db` takes it.
    pub address: String,
}

macro_rules! with_connection {
    ($database:expr, |$connection:ident| $work:expr) => {{
        let address = $database.address.as_str();
        let working = async {
            match address.split_once("://").map(|(scheme, _)| scheme) {
                Some("postgres") => {
                    PgConnection::connect(address).await.map(|mut $connection| async move { $work })?.await
                }
                Some(_) => MySqlConnection::connect(address).await.map(|mut $connection| async move { $work })?.await,
                None => {
                    SqliteConnection::connect_with(&file_options(address))
                        .await
                        .map(|mut $connection| async move { $work })?
                        .await
                }
            }
        };
        // On a thread of its own, since the caller may be in a runtime.
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(working);
        std::thread::scope(|scope| scope.spawn(run).join().expect("the statement does not panic"))
    }};
}

fn file_options(path: &str) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(path).create_if_missing(true).busy_timeout(crate::wait::DEADLINE)
}

impl Database {
    pub fn in_file(path: PathBuf) -> Self {
        Self { address: path.to_string_lossy().into_owned() }
    }

    pub fn try_run(&self, statements: &str) -> sqlx::Result<()> {
        with_connection!(self, |connection| sqlx::raw_sql(AssertSqlSafe(statements))
            .execute(&mut connection)
            .await
            .map(drop))
    }

    /// Does to it what Tidemark never would.
    #[track_caller]
    pub fn run(&self, statements: &str) {
        self.try_run(statements).expect("the statements run");
    }

    /// The first column of each row.
    #[track_caller]
    pub fn numbers(&self, select: &str) -> Vec<i64> {
        let found: sqlx::Result<_> = with_connection!(self, |connection| sqlx::query_scalar(AssertSqlSafe(select))
            .fetch_all(&mut connection)
            .await);
        found.expect("the query runs")
    }
}
