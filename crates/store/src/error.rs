#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("stored data is damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot encode history: {0}")]
    Encoding(String),
    #[error("the database does not answer")]
    Away,
    #[error("another replica has taken over")]
    Fenced,
    #[error("the replica that holds this cluster stores no polls, and its log may say why")]
    HolderSilent,
    /// Past a limit, or not to be done with that database.
    #[error("{0}")]
    Refused(&'static str),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn encoding(cause: impl std::fmt::Display) -> Self {
        Error::Encoding(cause.to_string())
    }
}

#[derive(Debug)]
pub struct OpenError {
    pub location: String,
    pub refusal: Refusal,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Foreign,
    InUse,
    Newer,
    Older,
    Failed(String),
}

impl<E: std::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Refusal::Failed(error.to_string())
    }
}

impl std::error::Error for OpenError {}

impl std::fmt::Display for OpenError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let location = &self.location;
        match &self.refusal {
            Refusal::Foreign => {
                write!(out, "{location} is not a Tidemark database; it was left as it is, so give --db another path")
            }
            Refusal::InUse => write!(
                out,
                "another Tidemark is already collecting into {location}; stop it, or give --db another path"
            ),
            Refusal::Newer => write!(
                out,
                "{location} was written by a newer Tidemark and was left as it is; upgrade, or restore a backup from before"
            ),
            Refusal::Older => write!(
                out,
                "{location} was written by an older Tidemark and was left as it is; start this one as the server first"
            ),
            Refusal::Failed(cause) => write!(out, "cannot open the database {location}: {cause}{}", advice_on(cause)),
        }
    }
}

pub fn advice_on(cause: &str) -> &'static str {
    if cause.contains("malformed") {
        "; the file is damaged and was left as it is, so restore a backup, or give --db another path"
    } else {
        ""
    }
}
