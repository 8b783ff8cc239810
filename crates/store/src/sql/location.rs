//! What `--db` names.

use std::fmt::{Debug, Display, Formatter, Result as Written};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use url::Url;

use super::Dialect;

/// It is shown without its user, password and parameters.
#[derive(Clone, PartialEq)]
pub enum Location {
    File(PathBuf),
    Server(Dialect, Url),
}

/// A misspelt parameter would be passed over, and TLS with it.
fn parameters_of(dialect: Dialect) -> [&'static str; 7] {
    match dialect {
        Dialect::Postgres => ["sslmode", "sslrootcert", "sslcert", "sslkey", "host", "options", "application_name"],
        _ => ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "charset", "collation"],
    }
}

impl Location {
    pub fn file(&self) -> Option<&Path> {
        if let Location::File(path) = self { Some(path) } else { None }
    }

    fn server(dialect: Dialect, text: &str) -> Result<Self, String> {
        let hint = "percent-encode any / ? # or @ in its password";
        let url = Url::parse(text).map_err(|error| format!("the database's URL is malformed ({error}); {hint}"))?;
        let known = parameters_of(dialect);
        if [Some(url.path()), url.query(), url.fragment()].into_iter().flatten().any(|part| part.contains('@'))
            || url.fragment().is_some()
        {
            Err(format!("the database's URL is malformed; {hint}"))
        } else if url.path().trim_matches('/').is_empty() {
            Err("the database's URL must end in the name of a database".to_owned())
        } else if let Some((unknown, _)) = url.query_pairs().find(|(name, _)| !known.contains(&&**name)) {
            Err(format!("the database's URL has the parameter `{unknown}`, and may have {}", known.join(", ")))
        } else {
            Ok(Location::Server(dialect, url))
        }
    }
}

impl FromStr for Location {
    type Err = String;

    /// An error never repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://").map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => Self::server(Dialect::Postgres, text),
            Some("mysql" | "mariadb") => Self::server(Dialect::MySql, text),
            // SQLite would take the others for something other than a file, and the history would vanish.
            None if !text.is_empty() && !text.starts_with("file:") && text != ":memory:" => {
                Ok(Location::File(text.into()))
            }
            _ => Err("--db must be the path of a SQLite file, or a postgres:// or mysql:// URL".to_owned()),
        }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut Formatter<'_>) -> Written {
        match self {
            Location::File(path) => write!(out, "{}", path.display()),
            Location::Server(_, url) => {
                write!(out, "{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}

impl Debug for Location {
    fn fmt(&self, out: &mut Formatter<'_>) -> Written {
        Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_shown_whether_the_url_is_taken_or_refused() {
        let shown = |text: &str| text.parse::<Location>().map(|location| format!("{location:?}"));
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
