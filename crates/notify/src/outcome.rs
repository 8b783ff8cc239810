//! The outcome of one attempt to send.

use std::fmt::Display;
use std::time::Duration;

use tidemark_types::Millis;
use tidemark_types::formatting::format_duration;

use crate::text::format_error;

/// The receiver accepted a notification.
#[derive(Clone, Debug, PartialEq)]
pub struct Sent {
    /// A short description of the response, such as `HTTP 200 OK`. It never holds a secret.
    pub response: String,
    /// Only some of the receiver's addresses or URLs accepted it. `response` names the others.
    pub is_partial: bool,
}

impl Sent {
    pub(crate) fn complete(response: String) -> Self {
        Self { response, is_partial: false }
    }

    pub(crate) fn partial(response: String) -> Self {
        Self { response, is_partial: true }
    }
}

/// Why a notification was not delivered, and how to try again.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct SendError {
    /// For the log and the Alerts page. It never holds a secret.
    pub cause: String,
    /// The receiver refused this particular notification. It may accept the next one, which should not wait.
    pub is_final: bool,
    /// No response came, but the receiver may have the notification. A retry may then be a duplicate.
    pub may_have_arrived: bool,
    pub retry_after: Option<Duration>,
}

impl SendError {
    /// A failure that left nothing with the receiver.
    pub(crate) fn retryable(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), is_final: false, may_have_arrived: false, retry_after: None }
    }

    /// Like [`Self::retryable`], with the causes of `error` in the text.
    pub(crate) fn from_error(error: impl std::error::Error) -> Self {
        Self::retryable(format_error(&error))
    }

    pub(crate) fn timed_out(timeout: Duration, may_have_arrived: bool) -> Self {
        let cause = format!("timed out: no response within {}", format_duration(timeout.as_millis() as Millis));
        Self { may_have_arrived, ..Self::retryable(cause) }
    }
}
