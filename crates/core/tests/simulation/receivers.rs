//! The fake receivers: how they answer, and what they have been told.

use std::collections::BTreeMap;

use tidemark_core::alert_machine::{ReceiverSpec, SendFailure};
use tidemark_core::alerts::AlertNotification;
use tidemark_types::{Alert, Millis, Name, SECOND};

use crate::kafka::GROUP_NAMES;
use crate::scenario::{ALERTMANAGER, FaultKind, RECEIVERS, Scenario};

pub const SEND_TIMEOUT: Millis = 10 * SECOND;

pub fn specs() -> Vec<ReceiverSpec> {
    let spec = |(receiver, name): (usize, &&str)| ReceiverSpec {
        name: Name::from(*name),
        kind: "fake",
        timeout: SEND_TIMEOUT,
        groups_alerts: receiver == ALERTMANAGER,
        needs_renewal: receiver == ALERTMANAGER,
    };
    RECEIVERS.iter().enumerate().map(spec).collect()
}

/// What the sender learns. With `NoAnswer` the receiver has taken the notification.
pub fn answer(
    scenario: &Scenario,
    receiver: usize,
    notification: &AlertNotification,
    now: Millis,
) -> Option<SendFailure> {
    let is_about_first_group =
        || notification.alerts.iter().any(|alert| alert.group.as_deref() == Some(GROUP_NAMES[0]));
    if scenario.is_on(FaultKind::ReceiverDown(receiver), now) {
        Some(SendFailure::NotTaken { retry_after: None })
    } else if scenario.is_on(FaultKind::ReceiverRefuses(receiver), now)
        || (scenario.is_on(FaultKind::ReceiverRefusesOne(receiver), now) && is_about_first_group())
    {
        Some(SendFailure::Refused)
    } else {
        scenario.is_on(FaultKind::ReceiverSlow(receiver), now).then_some(SendFailure::NoAnswer)
    }
}

/// What one receiver has been told about one alert.
#[derive(Debug)]
pub struct Told {
    pub notification_id: Name,
    /// As it was last told to be firing.
    pub alert: Alert,
    /// When the last notification arrived.
    pub at: Millis,
    pub is_resolved: bool,
    pub resolutions: u32,
    pub has_heard_of_loss: bool,
}

/// By alert id.
pub type Inbox = BTreeMap<Name, Told>;
