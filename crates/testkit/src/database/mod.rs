//! Databases for tests: SQLite files, PostgreSQL and MariaDB.

mod connection;
mod server;

pub use self::connection::Database;
pub use self::server::{DatabaseKind, DatabaseServer};
