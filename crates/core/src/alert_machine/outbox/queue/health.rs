//! Whether a receiver is failing, and which alerts it lacks.

use tidemark_types::{Alert, Millis, ReceiverHealth, SECOND};

use super::state::Queue;
use crate::alert_machine::notifications::{Context, NotificationRecord};

impl Queue {
    /// When each notification that is waiting became due.
    fn due_times<'a>(&'a self, context: &'a Context<'_>) -> impl Iterator<Item = Millis> + 'a {
        self.records.values().filter_map(|record| Some(record.due(&self.spec, context)?.1))
    }

    /// As the oldest due time, but an update does not begin the wait of an unsent first notification again.
    fn waiting_since(&self, context: &Context<'_>) -> Option<Millis> {
        let since = |record: &NotificationRecord| {
            let (_, due_at) = record.due(&self.spec, context)?;
            Some(if record.told.values().all(Option::is_none) { record.notified_at } else { due_at })
        };
        self.records.values().filter_map(since).min()
    }

    pub(in crate::alert_machine) fn has_work(&self, context: &Context<'_>) -> bool {
        self.due_times(context).next().is_some()
    }

    /// `None` while that is not known: the last attempt failed, but not for long, or nothing is left to try.
    pub(in crate::alert_machine) fn is_failing(&self, context: &Context<'_>) -> Option<bool> {
        let is_lost = |record: &NotificationRecord| {
            record.is_missed || (record.refused_at.is_some() && record.due(&self.spec, context).is_some())
        };
        if self.deliveries.first().is_some_and(|last| last.partial) || self.records.values().any(is_lost) {
            return Some(true);
        }
        let Some(first_failure) = self.deliveries.iter().take_while(|delivery| !delivery.delivered).last() else {
            return Some(false);
        };
        // The failure may be an old test, so it counts only once an attempt to send what is waiting has failed too.
        let has_renewals = self.spec.needs_renewal && self.accepted_alerts().next().is_some();
        let needed_since = if has_renewals { first_failure.at } else { self.waiting_since(context)? };
        let has_failed_since = self.deliveries.first().is_some_and(|last| last.at >= needed_since);
        let failing_for = context.now - if has_failed_since { first_failure.at } else { needed_since };
        (failing_for >= (3 * context.refresh).max(5 * SECOND)).then_some(true)
    }

    /// The alerts that ended while the receiver was failing, and that it never heard of.
    pub fn missed_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.records.values().filter(|record| record.is_missed).flat_map(|record| &record.alerts)
    }

    /// The alerts whose first notification or update is waiting.
    pub(in crate::alert_machine) fn waiting_alerts<'a>(
        &'a self,
        context: &'a Context<'a>,
    ) -> impl Iterator<Item = &'a Alert> {
        let records = self.records.values().filter(|record| !record.is_missed && record.resolved_at.is_none());
        records
            .flat_map(move |record| record.current_alerts(context).filter(move |alert| record.is_news(alert, context)))
    }

    /// The alerts of which the receiver has accepted a notification.
    pub fn accepted_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.records.values().flat_map(|record| record.alerts.iter().filter(|alert| record.has_accepted(alert)))
    }

    pub(in crate::alert_machine) fn describe(&self, failing: bool, context: &Context<'_>) -> ReceiverHealth {
        ReceiverHealth {
            name: self.spec.name.clone(),
            kind: self.spec.kind.to_owned(),
            undelivered: self.due_times(context).count() as u32,
            oldest_undelivered_at: self.due_times(context).min(),
            failing,
            counts: self.counts,
            deliveries: self.deliveries.clone(),
        }
    }
}
