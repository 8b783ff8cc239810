//! One way to talk to SQLite, PostgreSQL and MySQL. Every value is a 64-bit integer or bytes.

mod dialect;
mod location;
pub mod schema;
pub mod server;
mod session;
pub mod sqlite;
mod statement;

pub use self::dialect::Dialect;
pub use self::location::Location;
pub use self::session::{Connections, Pool, Session};
pub use self::statement::{Statement, Value, key};

/// A long list is read this many rows at a time, since a server sends all that a statement finds.
pub const PAGE: usize = 250;

/// The text has a `?` for each value.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::sql::Statement { text: $text.into(), values: vec![$($value.into()),*] }
    };
}
pub(crate) use sql;
