//! One receiver's task: save, send, and only then strike the message off.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::alerts::{Message, is_about_store};
use tidemark_notify::{Channel, Failure, Letter, Receiver};
use tidemark_types::{Delivery, Millis, Name};
use tokio::time::{Instant, timeout, timeout_at};

use super::outbox::Envelope;
use super::{Alarms, Books};
use crate::now;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// Alertmanager forgets its alerts when it restarts.
const RENEW_EVERY: Duration = Duration::from_secs(60);
const RENEWED_AT_ONCE: usize = 500;

impl Alarms {
    pub(super) async fn serve(self: Arc<Self>, name: Name) {
        let (mut mail, mut settings) = (self.mail.subscribe(), self.settings.subscribe());
        let (mut pause, mut renew_at) = (FIRST_PAUSE, Instant::now() + RENEW_EVERY);
        while let Some((receiver, envelope)) = self.next_task(&name) {
            match envelope {
                Some(envelope) => match self.deliver(&receiver, &envelope).await {
                    Some(Failure { is_final: false, retry_after, .. }) => {
                        let wait = retry_after.unwrap_or(pause).clamp(FIRST_PAUSE, LONGEST_RETRY_AFTER);
                        timeout(wait, settings.changed()).await.ok();
                        pause = (2 * pause).min(LONGEST_PAUSE);
                    }
                    _ => pause = FIRST_PAUSE,
                },
                None if Instant::now() >= renew_at => {
                    self.renew(&receiver).await;
                    renew_at = Instant::now() + RENEW_EVERY;
                }
                None => _ = timeout_at(renew_at, mail.changed()).await,
            }
        }
    }

    /// `None` dismisses the task, as its receiver is gone.
    fn next_task(&self, name: &Name) -> Option<(Receiver, Option<Arc<Envelope>>)> {
        let mut books = self.books();
        let receiver = books.receivers().find(|receiver| receiver.name == *name).cloned();
        if receiver.is_none() {
            books.staffed.remove(name);
        }
        let envelope = books.outbox.waiting(name).find(|envelope| self.may_send(&books, envelope)).cloned();
        Some((receiver?, envelope))
    }

    /// That the database is away must be told although nobody can vouch for a lease without it.
    fn may_send(&self, books: &Books, envelope: &Envelope) -> bool {
        let is_failing = self.store.is_away() || (self.leases.is_sure() && books.save_error.is_some());
        self.may_page(books) || (books.fence.is_some() && is_failing && is_about_store(&envelope.message.alerts))
    }

    async fn deliver(self: &Arc<Self>, receiver: &Receiver, envelope: &Envelope) -> Option<Failure> {
        let _under_way = self.sending.read().await;
        let is_safe = self.save_in_time().await || self.leases.is_alone() || is_about_store(&envelope.message.alerts);
        if !is_safe || !self.is_still_due(&receiver.name, envelope) {
            return None;
        }
        let (delivery, failure) = self.attempt(receiver, &envelope.message, envelope.queued_at).await;
        self.amend(|books| {
            books.outbox.note(&receiver.name, delivery, &mut books.unsaved);
            // Taking a broken receiver out of the settings is how to give up on it.
            let is_retired = books.retired.iter().any(|retired| retired.name == receiver.name);
            if failure.as_ref().is_none_or(|failure| failure.is_final || is_retired) {
                books.outbox.discharge(envelope, &mut books.unsaved);
            }
        });
        failure
    }

    /// The lease may have gone, and the books with it, while they were being saved.
    fn is_still_due(&self, receiver: &str, envelope: &Envelope) -> bool {
        let books = self.books();
        self.may_send(&books, envelope)
            && books.outbox.waiting(receiver).any(|waiting| std::ptr::eq(&**waiting, envelope))
    }

    pub(super) async fn attempt(
        &self,
        receiver: &Receiver,
        message: &Message,
        queued_at: Millis,
    ) -> (Delivery, Option<Failure>) {
        let letter = Letter { message, queued_at, now: now(), public_url: &self.public_url };
        let outcome = tidemark_notify::send(&receiver.channel, &letter).await;
        let result = match &outcome {
            Ok(answer) => answer.clone(),
            Err(Failure { cause, is_final: true, .. }) => format!("{cause}; it is not sent again"),
            Err(Failure { cause, .. }) => cause.clone(),
        };
        if outcome.is_err() {
            tracing::warn!("receiver `{}` did not take a message: {result}", receiver.name);
        }
        (Delivery { at: now(), subject: letter.subject(), delivered: outcome.is_ok(), result }, outcome.err())
    }

    /// A replica that does not judge has no outbox, and makes one attempt itself.
    pub(super) async fn follow_up_test(
        self: &Arc<Self>,
        receiver: &Receiver,
        delivery: Delivery,
        mut resolution: Option<Message>,
    ) {
        self.amend(|books| {
            books.outbox.note(&receiver.name, delivery, &mut books.unsaved);
            if let Some(resolution) = resolution.take_if(|_| books.fence.is_some()) {
                books.outbox.push(receiver.name.clone(), resolution, now(), &mut books.unsaved);
            }
        });
        if let Some(resolution) = resolution {
            self.attempt(receiver, &resolution, now()).await;
        }
    }

    /// Only a failure is worth a place among the last deliveries.
    async fn renew(self: &Arc<Self>, receiver: &Receiver) {
        let Channel::Alertmanager(_) = receiver.channel else { return };
        let open = {
            let books = self.books();
            // While the database is away nobody else could have resolved them, and Alertmanager must not.
            let is_judge = self.may_page(&books) || (books.fence.is_some() && self.store.is_away());
            books.pager.open_alerts(&receiver.name, books.open_alerts().filter(|_| is_judge))
        };
        for alerts in open.chunks(RENEWED_AT_ONCE) {
            let message =
                Message { id: alerts[0].id.clone(), resolved: false, reminder: true, alerts: alerts.to_vec() };
            if let (delivery, Some(_)) = self.attempt(receiver, &message, now()).await {
                return self.amend(|books| books.outbox.note(&receiver.name, delivery, &mut books.unsaved));
            }
        }
    }
}
