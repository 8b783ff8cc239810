use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("stored data is damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot encode history: {0}")]
    Encoding(String),
    /// The question is past a limit.
    #[error("{0}")]
    TooMuch(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn encoding(cause: impl std::fmt::Display) -> Self {
        Error::Encoding(cause.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{0} is not a Tidemark database; it was left as it is, so give --db another path")]
    Foreign(PathBuf),
    #[error("another Tidemark is already collecting into {0}; stop it, or give --db another path")]
    InUse(PathBuf),
    #[error("{0} was written by a newer Tidemark; upgrade, or give --db another path")]
    Newer(PathBuf),
    #[error("cannot open the database {path}: {cause}{}", advice_on(.cause))]
    Failed { path: PathBuf, cause: String },
}

pub fn advice_on(cause: &str) -> &'static str {
    if cause.contains("malformed") {
        "; the file is damaged and was left as it is, so restore a backup, or give --db another path"
    } else {
        ""
    }
}
