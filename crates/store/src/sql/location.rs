//! Parses the value of `--db`: the path of a SQLite file, or the URL of a database server.

use std::fmt::{Debug, Display, Formatter};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use url::Url;

use super::dialect::Dialect;

/// `Display` and `Debug` leave out the user, the password and the parameters of a URL.
#[derive(Clone, PartialEq)]
pub enum Location {
    File(PathBuf),
    Server(Dialect, Url),
}

/// No message repeats the URL, because it may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum LocationError {
    #[error("{}", unsupported_message("--db"))]
    Unsupported,
    #[error("the database's URL is malformed ({0}); percent-encode any / ? # or @ in its password")]
    InvalidUrl(url::ParseError),
    #[error("the database's URL is malformed; percent-encode any / ? # or @ in its password")]
    UnescapedPassword,
    #[error("the database's URL must end in the name of a database")]
    MissingDatabase,
    #[error("the database's URL has the unknown parameter `{name}`; the known parameters are {}", .known.join(", "))]
    UnknownParameter { name: String, known: &'static [&'static str] },
}

impl LocationError {
    /// The message for a location that was given with a flag other than `--db`.
    pub fn message_for_flag(&self, flag: &str) -> String {
        if let Self::Unsupported = self { unsupported_message(flag) } else { self.to_string() }
    }
}

fn unsupported_message(flag: &str) -> String {
    format!("{flag} must be the path of a SQLite file, or a postgres:// or mysql:// URL")
}

/// Other parameters are refused. The driver would ignore a misspelt `sslmode`, and then not enforce TLS.
fn known_parameters(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Postgres => &["sslmode", "sslrootcert", "sslcert", "sslkey", "host", "options", "application_name"],
        _ => &["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "charset", "collation"],
    }
}

impl Location {
    pub fn file(&self) -> Option<&Path> {
        if let Location::File(path) = self { Some(path) } else { None }
    }

    fn parse_url(dialect: Dialect, text: &str) -> Result<Self, LocationError> {
        let url = Url::parse(text).map_err(LocationError::InvalidUrl)?;
        let known = known_parameters(dialect);
        if url.fragment().is_some() || url.path().contains('@') || url.query().is_some_and(|query| query.contains('@'))
        {
            Err(LocationError::UnescapedPassword)
        } else if url.path().trim_matches('/').is_empty() {
            Err(LocationError::MissingDatabase)
        } else if let Some((unknown, _)) = url.query_pairs().find(|(name, _)| !known.contains(&&**name)) {
            Err(LocationError::UnknownParameter { name: unknown.into_owned(), known })
        } else {
            Ok(Location::Server(dialect, url))
        }
    }
}

impl FromStr for Location {
    type Err = LocationError;

    fn from_str(text: &str) -> Result<Self, LocationError> {
        match text.split_once("://").map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => Self::parse_url(Dialect::Postgres, text),
            Some("mysql" | "mariadb") => Self::parse_url(Dialect::MySql, text),
            // To SQLite, an empty path, `file:` and `:memory:` are not plain files, so history could be lost.
            None if !text.is_empty() && !text.starts_with("file:") && text != ":memory:" => {
                Ok(Location::File(text.into()))
            }
            _ => Err(LocationError::Unsupported),
        }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut Formatter<'_>) -> std::fmt::Result {
        match self {
            Location::File(path) => write!(out, "{}", path.display()),
            Location::Server(_, url) => {
                write!(out, "{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}

impl Debug for Location {
    fn fmt(&self, out: &mut Formatter<'_>) -> std::fmt::Result {
        Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_shown_for_a_valid_or_an_invalid_url() {
        let shown = |text: &str| {
            text.parse::<Location>()
                .map(|location| format!("{location:?}"))
                .map_err(|error| format!("{error} {error:?}"))
        };
        assert_eq!(shown("postgres://me:canary@db:5432/lag?sslmode=require").unwrap(), "postgres://db:5432/lag");
        for refused in [
            "mysql://me:1/canary@db/lag",
            "mysql://me:x#canary@db/lag",
            "mysql://me:1?canary@db/lag",
            "mysql://me:canary@db",
            "redis://me:canary@db/0",
        ] {
            assert!(!shown(refused).unwrap_err().contains("canary"), "{refused}");
        }
        assert!(shown("postgres://db/lag?ssl_mode=verify-full").unwrap_err().contains("`ssl_mode`"));
    }
}
