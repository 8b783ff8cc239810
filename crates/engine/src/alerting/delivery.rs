//! The delivery worker of one receiver. It saves a notification, sends it, and only then removes it from the outbox.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::alerts::{AlertNotification, are_store_alerts};
use tidemark_notify::{Notification, Receiver, SendError};
use tidemark_types::{Delivery, Millis, Name};
use tokio::time::{Instant, timeout, timeout_at};

use super::manager::AlertManager;
use super::outbox::QueuedNotification;
use super::state::AlertingState;
use crate::clock::now;

const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
/// Alertmanager forgets its alerts when it restarts, so it is sent the firing alerts again at this interval.
const RESEND_INTERVAL: Duration = Duration::from_secs(60);
const RESEND_BATCH_SIZE: usize = 500;

impl AlertManager {
    /// Each receiver has a worker of its own, so that a broken receiver delays no other.
    pub(super) fn spawn_delivery_workers(self: &Arc<Self>) {
        let _context = self.runtime.enter();
        let mut state = self.state();
        for receiver in &state.settings.clone().receivers {
            if state.receivers_with_worker.insert(receiver.name.clone()) {
                let manager = self.clone();
                let name = receiver.name.clone();
                self.supervisor.spawn(format!("delivery:{name}"), move || manager.clone().run_worker(name.clone()));
            }
        }
    }

    async fn run_worker(self: Arc<Self>, receiver_name: Name) {
        let mut outbox_changed = self.outbox_changed.subscribe();
        let mut settings = self.settings.subscribe();
        let mut backoff = MIN_BACKOFF;
        let mut resend_at = Instant::now() + RESEND_INTERVAL;
        while let Some((receiver, next)) = self.next_for_worker(&receiver_name) {
            match next {
                // Shutdown waits for a send that has begun, so that a restart does not repeat it.
                Some(queued) => match self.supervisor.run_to_end(self.clone().deliver(receiver, queued)).await {
                    None => return,
                    Some(Some(SendError { is_final: false, retry_after, .. })) => {
                        let wait = retry_after.unwrap_or(backoff).clamp(MIN_BACKOFF, MAX_RETRY_AFTER);
                        timeout(wait, settings.changed()).await.ok();
                        backoff = (2 * backoff).min(MAX_BACKOFF);
                    }
                    Some(_) => backoff = MIN_BACKOFF,
                },
                None if Instant::now() >= resend_at => {
                    self.resend_firing_alerts(&receiver).await;
                    resend_at = Instant::now() + RESEND_INTERVAL;
                }
                None => _ = timeout_at(resend_at, outbox_changed.changed()).await,
            }
        }
    }

    /// The receiver's settings, and its next notification if it has one. `None` ends the worker: the receiver is gone.
    fn next_for_worker(&self, name: &Name) -> Option<(Receiver, Option<Arc<QueuedNotification>>)> {
        let mut state = self.state();
        let Some(receiver) = state.receiver(name).cloned() else {
            state.receivers_with_worker.remove(name);
            return None;
        };
        let next = state.outbox.queued(name).find(|queued| self.may_send(&state, queued)).cloned();
        Some((receiver, next))
    }

    /// An alert about the database is sent even if the lease cannot be confirmed, because confirming needs the database.
    fn may_send(&self, state: &AlertingState, queued: &QueuedNotification) -> bool {
        let is_store_failing = self.store.is_unreachable() || (self.leases.are_valid() && state.save_error.is_some());
        self.may_notify(state)
            || (state.fence.is_some() && is_store_failing && are_store_alerts(&queued.notification.alerts))
    }

    /// Returns the failure if an attempt was made and failed.
    async fn deliver(self: Arc<Self>, receiver: Receiver, queued: Arc<QueuedNotification>) -> Option<SendError> {
        // The next leader would repeat a notification that it does not find in the store.
        let is_safe = self.save_with_timeout().await
            || self.leases.is_only_replica()
            || are_store_alerts(&queued.notification.alerts);
        if !is_safe || !self.is_still_due(&receiver.name, &queued) {
            return None;
        }
        let (delivery, failure) = self.send_once(&receiver, &queued.notification, queued.queued_at).await;
        self.update(|state| {
            state.outbox.record_delivery(&receiver.name, delivery, &mut state.leader_writes);
            // Removing a broken receiver from the settings is how a user ends the retries.
            let is_removed = state.removed_receivers.iter().any(|removed| removed.name == receiver.name);
            if failure.as_ref().is_none_or(|failure| failure.is_final || is_removed) {
                state.outbox.remove(&queued, &mut state.leader_writes);
            }
        });
        failure
    }

    /// The lease may have been lost, and the state replaced, during the save.
    fn is_still_due(&self, receiver: &str, due: &Arc<QueuedNotification>) -> bool {
        let state = self.state();
        self.may_send(&state, due) && state.outbox.queued(receiver).any(|queued| Arc::ptr_eq(queued, due))
    }

    pub(super) async fn send_once(
        &self,
        receiver: &Receiver,
        notification: &AlertNotification,
        queued_at: Millis,
    ) -> (Delivery, Option<SendError>) {
        let outgoing = Notification { content: notification, queued_at, now: now(), public_url: &self.public_url };
        let outcome = tidemark_notify::send(&receiver.channel, &outgoing).await;
        let result = match &outcome {
            Ok(response) => response.clone(),
            Err(SendError { cause, is_final: true, .. }) => format!("{cause}; it is not sent again"),
            Err(SendError { cause, .. }) => cause.clone(),
        };
        if outcome.is_err() {
            tracing::warn!("a notification to receiver `{}` failed: {result}", receiver.name);
        }
        (Delivery { at: now(), subject: outgoing.subject(), delivered: outcome.is_ok(), result }, outcome.err())
    }

    /// A receiver that keeps incidents open is also sent the test's resolution.
    pub async fn send_test(self: &Arc<Self>, receiver: &Receiver) -> Delivery {
        let test = AlertNotification::for_test(now());
        let (delivery, _) = self.send_once(receiver, &test, now()).await;
        let mut resolution =
            (delivery.delivered && receiver.channel.keeps_incidents()).then(|| test.into_resolved(now()));
        self.update(|state| {
            state.outbox.record_delivery(&receiver.name, delivery.clone(), &mut state.leader_writes);
            if let Some(resolution) = resolution.take_if(|_| state.fence.is_some()) {
                state.outbox.push(receiver.name.clone(), resolution, now(), &mut state.leader_writes);
            }
        });
        // Only the leader has an outbox, so any other replica makes one attempt itself.
        if let Some(resolution) = resolution {
            self.send_once(receiver, &resolution, now()).await;
        }
        delivery
    }

    /// Only a failed resend is recorded, so that resends do not fill the list of the last deliveries.
    async fn resend_firing_alerts(self: &Arc<Self>, receiver: &Receiver) {
        if !receiver.channel.needs_renewal() {
            return;
        }
        let firing = {
            let state = self.state();
            // While the database is unreachable no other replica can resolve the alerts, so they must not expire either.
            let is_leader = self.may_notify(&state) || (state.fence.is_some() && self.store.is_unreachable());
            state.notifier.open_alerts(&receiver.name, state.open_alerts().filter(|_| is_leader))
        };
        for alerts in firing.chunks(RESEND_BATCH_SIZE) {
            let reminder = AlertNotification {
                id: alerts[0].id.clone(),
                resolved: false,
                reminder: true,
                alerts: alerts.to_vec(),
            };
            if let (delivery, Some(_)) = self.send_once(receiver, &reminder, now()).await {
                return self
                    .update(|state| state.outbox.record_delivery(&receiver.name, delivery, &mut state.leader_writes));
            }
        }
    }
}
