//! Tests the store against real SQLite files, a real PostgreSQL and a real MariaDB.

/// Makes three tests from a function that takes the kind of server, or `None` for SQLite.
///
/// `./x test --quick` skips tests by name.
/// So a test has `postgres` or `mysql` in its name exactly if it needs a server.
macro_rules! on_every_database {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use tidemark_testkit::DatabaseKind;

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test(None).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                super::$test(Some(DatabaseKind::Postgres)).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn mysql() {
                super::$test(Some(DatabaseKind::MariaDb)).await;
            }
        }
    )*};
}

mod backtests;
mod charts;
mod fake_cluster;
mod files;
mod lifetime;
mod names;
mod recorder;
mod replicas;
mod restarts;
