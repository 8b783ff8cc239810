//! Databases for tests: SQLite files, PostgreSQL and MariaDB.

mod connection;
mod pgbouncer;
mod server;

pub use self::connection::Database;
pub use self::pgbouncer::PgBouncer;
pub use self::server::{DatabaseKind, DatabaseServer};
