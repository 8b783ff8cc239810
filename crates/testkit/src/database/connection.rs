//! Runs SQL on a test's database: a SQLite file, or a database on a real server.

use std::path::PathBuf;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection, SqliteConnection};

#[derive(Clone, Debug)]
pub struct Database {
    /// The value for `--db`.
    pub address: String,
}

macro_rules! with_connection {
    ($database:expr, |$connection:ident| $work:expr) => {{
        let address = $database.address.as_str();
        let future = async {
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
        // Use a new thread, because the caller may already be inside a Tokio runtime.
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future);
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

    /// `None` for a SQLite file.
    pub fn port(&self) -> Option<u16> {
        self.address.rsplit_once('/')?.0.rsplit_once(':')?.1.parse().ok()
    }

    /// The address of the same database behind a proxy on `port`.
    pub fn address_at_port(&self, port: u16) -> String {
        self.address.replace(&format!(":{}/", self.port().unwrap_or(0)), &format!(":{port}/"))
    }

    pub fn try_run(&self, statements: &str) -> sqlx::Result<()> {
        with_connection!(self, |connection| sqlx::raw_sql(AssertSqlSafe(statements))
            .execute(&mut connection)
            .await
            .map(drop))
    }

    /// Runs the statements, and panics if they fail.
    #[track_caller]
    pub fn run(&self, statements: &str) {
        self.try_run(statements).expect("the statements run");
    }

    /// Returns the first column of each row.
    #[track_caller]
    pub fn query_integers(&self, select: &str) -> Vec<i64> {
        let rows: sqlx::Result<_> = with_connection!(self, |connection| sqlx::query_scalar(AssertSqlSafe(select))
            .fetch_all(&mut connection)
            .await);
        rows.expect("the query runs")
    }
}
