//! The kinds of receiver.
//!
//! To add one, copy `slack.rs` and list the new file here. A kind's file holds its settings, its body, the responses
//! that are final, and its tests.

mod alertmanager;
mod email;
mod pagerduty;
mod slack;
mod teams;
mod webhook;

use crate::receiver::Kind;

/// Error messages and the settings reference list the kinds and their keys in this order.
pub(crate) static KINDS: &[&Kind] =
    &[&webhook::KIND, &slack::KIND, &pagerduty::KIND, &alertmanager::KIND, &email::KIND, &teams::KIND];
