//! The error of one attempt to send.

use std::fmt::Display;
use std::time::Duration;

/// Why a notification was not delivered, and whether to try again.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct SendError {
    /// For the log and the Alerts page. It never holds a secret.
    pub cause: String,
    /// The receiver rejects this particular notification, so a retry would only delay the next one.
    pub is_final: bool,
    pub retry_after: Option<Duration>,
}

impl SendError {
    pub(crate) fn retryable(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), is_final: false, retry_after: None }
    }
}
