//! What requests do to the alerts: silences, expected changes and test notifications.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::alert_machine::{ExpectedChange, Input};
use tidemark_core::alerts::AlertNotification;
use tidemark_notify::Receiver;
use tidemark_types::{ApiError, Delivery, MINUTE, Millis, Name, Plan, Silence, bad_request};

use super::manager::AlertManager;
use super::sending;
use crate::clock::now;
use crate::mutex::lock;
use crate::settings::SAVE_TIMEOUT;

const MAX_SILENCES: usize = 1_000;
const EXPECTED_CHANGE_TTL: Millis = 10 * MINUTE;
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);

impl AlertManager {
    /// Gives the machine the input, and waits for a sync with the store that began after it.
    async fn step_and_sync(self: &Arc<Self>, input: Input<'_>, timeout: Duration) {
        let (started_before, _) = lock(&self.machine).sync_counts();
        self.step(input);
        tokio::time::timeout(timeout, self.wait_until(|machine| machine.sync_counts().1 > started_before)).await.ok();
        self.publish_view();
    }

    /// Reads what the other replicas have stored. If that fails, the state stays as it is.
    pub async fn refresh_from_store(self: &Arc<Self>) {
        if self.store.is_shared() && !self.store.is_unreachable() {
            self.step_and_sync(Input::Refresh, REFRESH_TIMEOUT).await;
        }
    }

    pub async fn add_silence(self: &Arc<Self>, silence: &Silence) -> Result<(), ApiError> {
        if self.active_silences().iter().filter(|other| other.id != silence.id).count() >= MAX_SILENCES {
            return Err(bad_request(format!("there can be at most {MAX_SILENCES} silences at a time")));
        }
        self.step_and_sync(Input::Silence(silence.clone()), SAVE_TIMEOUT).await;
        Ok(())
    }

    pub fn find_silence(&self, id: &str) -> Option<Silence> {
        self.active_silences().into_iter().find(|silence| *silence.id == *id)
    }

    /// The alerts that the silence held back are sent after the next poll, if they still fire.
    pub async fn expire_silence(self: &Arc<Self>, id: &str) -> Option<Silence> {
        let silence = Silence { expires_at: now(), ..self.find_silence(id)? };
        self.step_and_sync(Input::Silence(silence.clone()), SAVE_TIMEOUT).await;
        Some(silence)
    }

    /// A user who deletes a group or skips records through Tidemark needs no notification of that.
    pub async fn expect_change<'a>(self: &Arc<Self>, cluster: &Name, plans: impl Iterator<Item = &'a Plan>) {
        let until = now() + EXPECTED_CHANGE_TTL;
        let changes = plans.map(|plan| {
            let commits = plan.moves.iter().filter_map(|step| Some((step.topic.clone(), step.partition, step.to?)));
            ExpectedChange(cluster.clone(), plan.group.clone(), until, commits.collect())
        });
        self.step_and_sync(Input::ExpectedChanges(changes.collect()), SAVE_TIMEOUT).await;
    }

    /// A receiver that keeps incidents open is also sent the test's resolution.
    pub async fn send_test(self: &Arc<Self>, receiver: &Receiver) -> Delivery {
        let test = AlertNotification::for_test(now());
        let public_url = &self.options.public_url;
        let delivery = sending::send(receiver, &test, now(), public_url).await.delivery;
        let mut resolution =
            (delivery.delivered && receiver.channel.keeps_incidents()).then(|| test.into_resolved(now()));
        // Only the leader has an outbox, so any other replica makes one attempt itself.
        let queued = resolution.take_if(|_| lock(&self.machine).is_leader());
        self.step(Input::TestSent { receiver: receiver.name.clone(), delivery: delivery.clone(), resolution: queued });
        self.publish_view();
        if let Some(resolution) = resolution {
            sending::send(receiver, &resolution, now(), public_url).await;
        }
        delivery
    }
}
