//! Makes one attempt to send, and describes its outcome for the alert machine.

use tidemark_core::alert_machine::{SendFailure, SendOutcome};
use tidemark_core::alerts::AlertNotification;
use tidemark_notify::{Notification, Receiver, Secret, SendError, Sent};
use tidemark_types::{Delivery, Millis};

use crate::clock::{now, to_millis};

pub async fn send(receiver: &Receiver, content: &AlertNotification, due_at: Millis, public_url: &str) -> SendOutcome {
    let notification = Notification { content, queued_at: due_at, now: now(), public_url };
    let subject = notification.subject();
    let outcome = match tidemark_notify::send(&receiver.channel, &notification).await {
        Ok(Sent { response, is_partial }) => {
            let delivery = Delivery { at: now(), subject, delivered: true, partial: is_partial, result: response };
            SendOutcome { delivery, failure: None }
        }
        Err(SendError { cause, is_final: true, .. }) => failed(subject, cause, SendFailure::Refused),
        Err(SendError { cause, may_have_arrived: true, .. }) => failed(subject, cause, SendFailure::NoAnswer),
        Err(SendError { cause, retry_after, .. }) => {
            failed(subject, cause, SendFailure::NotTaken { retry_after: retry_after.map(to_millis) })
        }
    };
    if outcome.failure.is_some() || outcome.delivery.partial {
        tracing::warn!("a notification to receiver `{}` failed: {}", receiver.name, outcome.delivery.result);
    }
    outcome
}

pub fn failed(subject: String, cause: String, failure: SendFailure) -> SendOutcome {
    let delivery = Delivery { at: now(), subject, delivered: false, partial: false, result: cause };
    SendOutcome { delivery, failure: Some(failure) }
}

pub async fn ping(url: Secret) {
    if let Err(error) = tidemark_notify::ping(&url).await {
        tracing::warn!("the heartbeat did not arrive: {}", error.cause);
    }
}
