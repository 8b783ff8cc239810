//! The error that ends a command, and its exit status.

use std::fmt;
use std::process::ExitCode;

use tidemark_types::{ApiError, ErrorCode};

// This type does not implement `std::error::Error`, so that `?` can convert every type that does.
pub enum CommandError {
    /// The flags or the settings are wrong.
    Usage(anyhow::Error),
    Other(anyhow::Error),
    /// A group is over a threshold.
    OverThreshold(String),
    /// The figures do not show whether a group is over a threshold.
    Undetermined(String),
}

impl CommandError {
    pub fn usage(error: impl Into<anyhow::Error>) -> Self {
        Self::Usage(error.into())
    }

    /// A bad request is a usage error, because the request was built from the flags.
    pub fn from_api(error: ApiError) -> Self {
        if error.code == ErrorCode::BadRequest { Self::Usage(error.into()) } else { Self::Other(error.into()) }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Other(_) => 1,
            Self::Usage(_) => 2,
            Self::OverThreshold(_) => 3,
            Self::Undetermined(_) => 4,
        })
    }
}

impl<E: Into<anyhow::Error>> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl fmt::Display for CommandError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(error) | Self::Other(error) => write!(out, "{error}"),
            Self::OverThreshold(reason) | Self::Undetermined(reason) => out.write_str(reason),
        }
    }
}
