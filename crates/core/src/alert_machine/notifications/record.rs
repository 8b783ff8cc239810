//! The record of what one receiver has been told under one id: that of an alert, or of a digest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertPhase, MINUTE, Millis, Name, SECOND, Severity, Status};

use super::context::Context;
use crate::alert_machine::settings::ReceiverSpec;
use crate::alerts::AlertNotification;

/// Alertmanager tells nobody of an alert that resolves within its `group_wait`, which is 30 s by default. So a brief loss
/// stays firing there for this long.
const MIN_IRREVERSIBLE_SPAN: Millis = 2 * MINUTE;

/// It is stored as JSON. The first release stored only the first four fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NotificationRecord {
    pub receiver: Name,
    pub id: Name,
    /// An alert that is still open is looked up by its id, because this copy is not kept current.
    pub alerts: Vec<Alert>,
    /// When the receiver last accepted a notification, or else when the record was made.
    #[serde(rename = "told_at")]
    pub notified_at: Millis,
    /// The team and the severity at the first notification. `None` in a record of the first release.
    pub(crate) labels: Option<(Option<Name>, Severity)>,
    /// The alerts that the receiver may have heard of, so that it must get their resolution. The value is the alert's
    /// `escalations` when the receiver last accepted it, or `None` if no attempt was confirmed.
    pub(crate) told: BTreeMap<Name, Option<u32>>,
    /// The alerts of an attempt that has begun. It is saved before the send, so the next leader knows of the attempt.
    pub(crate) sending: Option<Vec<Name>>,
    pub(crate) refused_at: Option<Millis>,
    /// When the receiver accepted the resolution. The record is then kept only to repeat it.
    pub(crate) resolved_at: Option<Millis>,
    /// The alert ended while the receiver was failing. The record is kept only for `receiver-failing` to name it.
    pub(crate) is_missed: bool,
}

/// What a record needs sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    /// A first notification or an update.
    Firing,
    Reminder,
    Resolution,
}

impl NotificationRecord {
    pub(crate) fn new(receiver: &Name, id: Name, alerts: Vec<Alert>, now: Millis) -> Self {
        let labels = alerts.first().map(|alert| (alert.team.clone(), alert.severity));
        Self { receiver: receiver.clone(), id, alerts, notified_at: now, labels, ..Self::default() }
    }

    pub(crate) fn current_alerts<'a>(&'a self, context: &Context<'a>) -> impl Iterator<Item = &'a Alert> + use<'a> {
        let open = context.open;
        self.alerts.iter().map(move |copy| if is_over(copy) { copy } else { open.get(&copy.id).unwrap_or(copy) })
    }

    pub(crate) fn has_accepted(&self, alert: &Alert) -> bool {
        self.told.get(&alert.id).is_some_and(Option::is_some)
    }

    /// Whether the receiver lacks the alert's first notification or its last update, and may be sent it.
    pub(crate) fn is_news(&self, alert: &Alert, context: &Context<'_>) -> bool {
        self.told.get(&alert.id).copied().flatten() < Some(alert.escalations) && context.may_tell(&self.receiver, alert)
    }

    /// What is due, and since when.
    pub(crate) fn due(&self, spec: &ReceiverSpec, context: &Context<'_>) -> Option<(Due, Millis)> {
        if self.is_missed || self.resolved_at.is_some() {
            return None;
        }
        let news = self.current_alerts(context).filter(|alert| self.is_news(alert, context));
        if let Some(since) =
            news.filter_map(|alert| Some(alert.escalation.as_ref().or(alert.trigger.as_ref())?.as_of)).min()
        {
            return Some((Due::Firing, since.max(self.notified_at)));
        }
        let told = || self.current_alerts(context).filter(|alert| self.told.contains_key(&alert.id));
        if told().all(is_over) {
            let ended_at = told().filter_map(|alert| alert.resolved_at).max()?;
            let must_linger = spec.groups_alerts && told().any(|alert| alert.irreversible);
            let due_at = if must_linger { ended_at.max(self.notified_at + MIN_IRREVERSIBLE_SPAN) } else { ended_at };
            return (!must_linger || context.now >= due_at).then_some((Due::Resolution, due_at));
        }
        let remind_at = self.notified_at + context.remind_every.filter(|_| !spec.groups_alerts)?;
        let has_reminder = context.now >= remind_at && told().any(|alert| self.is_worth_reminder(alert, context));
        has_reminder.then_some((Due::Reminder, remind_at))
    }

    fn is_worth_reminder(&self, alert: &Alert, context: &Context<'_>) -> bool {
        self.has_accepted(alert) && !is_over(alert) && !alert.clearing && context.may_tell(&self.receiver, alert)
    }

    pub(crate) fn notification(&self, due: Due, spec: &ReceiverSpec, context: &Context<'_>) -> AlertNotification {
        let is_included = |alert: &&Alert| match due {
            Due::Firing => self.is_news(alert, context),
            Due::Reminder => self.is_worth_reminder(alert, context),
            Due::Resolution => self.told.contains_key(&alert.id),
        };
        let mut alerts: Vec<_> =
            self.current_alerts(context).filter(is_included).map(|alert| self.with_labels(alert, spec)).collect();
        let update = due == Due::Firing && alerts.iter().any(|alert| self.has_accepted(alert));
        if due == Due::Firing {
            alerts.iter_mut().for_each(|alert| report_gravest_figures(alert, context));
        }
        let id = self.id.clone();
        AlertNotification {
            id,
            resolved: due == Due::Resolution,
            reminder: due == Due::Reminder,
            update,
            alerts,
            ..Default::default()
        }
    }

    /// Alertmanager knows an alert by its labels, so a new team or severity would start a second alert there.
    pub(crate) fn with_labels(&self, alert: &Alert, spec: &ReceiverSpec) -> Alert {
        match self.labels.clone().filter(|_| spec.groups_alerts) {
            Some((team, severity)) => Alert { team, severity, ..alert.clone() },
            None => alert.clone(),
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.alerts.iter().all(is_over)
    }
}

pub fn is_over(alert: &Alert) -> bool {
    alert.state == AlertPhase::Resolved
}

pub fn has_same_subject(left: &Alert, right: &Alert) -> bool {
    (&left.rule, &left.cluster, &left.group, &left.topic, &left.receiver)
        == (&right.rule, &right.cluster, &right.group, &right.topic, &right.receiver)
}

/// A notification reports the poll that caused it. A late one reports the last poll, unless that would hide a loss.
fn report_gravest_figures(alert: &mut Alert, context: &Context<'_>) {
    let Some(cause) = alert.escalation.as_ref().or(alert.trigger.as_ref()) else { return };
    let is_prompt = context.now - cause.as_of <= 3 * context.refresh + 2 * SECOND;
    if is_prompt || alert.irreversible || alert.latest.status == Some(Status::Unknown) {
        alert.latest = cause.clone();
    }
}
