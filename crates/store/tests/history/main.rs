//! The store against real SQLite files, a real PostgreSQL and a real MariaDB.

/// Makes three tests of a function that takes the kind of server, or `None` for SQLite.
macro_rules! on_every_database {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use tidemark_testkit::Make;

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test(None).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                super::$test(Some(Make::Postgres)).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn mariadb() {
                super::$test(Some(Make::MariaDb)).await;
            }
        }
    )*};
}

mod backtests;
mod charts;
mod files;
mod lifetime;
mod names;
mod recorder;
mod replicas;
mod restarts;
mod world;
