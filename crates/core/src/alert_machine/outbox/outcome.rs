//! How an attempt to send a notification ended.

use tidemark_types::{Delivery, Millis};

#[derive(Clone, Debug)]
pub struct SendOutcome {
    pub delivery: Delivery,
    pub failure: Option<SendFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SendFailure {
    /// The receiver does not want this notification. It may accept others.
    Refused,
    /// The receiver certainly did not take it.
    NotTaken { retry_after: Option<Millis> },
    /// The receiver may have taken it.
    NoAnswer,
}
