//! The tasks that must run even when polling has stopped: Tidemark's own health alerts, the heartbeat, and store reads.

use std::sync::Arc;

use tidemark_core::alerts::PollTime;
use tidemark_types::{MINUTE, Millis, SECOND};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use super::manager::AlertManager;
use crate::clock::{now, to_duration, to_millis};
use crate::cluster::ClusterHandle;

/// A cluster whose first poll takes longer than this counts as stale.
const FIRST_POLL_TIMEOUT: Millis = 2 * MINUTE;
const NOTIFICATIONS_HELD: &str =
    "; all other notifications wait for the database, because another replica may be sending them";

pub fn spawn_all(manager: &Arc<AlertManager>) {
    let supervisor = &manager.supervisor;
    for cluster in manager.clusters.all().iter().cloned() {
        let manager = manager.clone();
        supervisor
            .spawn(format!("health-alerts:{}", cluster.name), move || check_health(manager.clone(), cluster.clone()));
    }
    let for_heartbeat = manager.clone();
    supervisor.spawn("heartbeat", move || send_heartbeats(for_heartbeat.clone()));
    if manager.store.is_shared() {
        let for_sync = manager.clone();
        supervisor.spawn("alerts-sync", move || sync_with_store(for_sync.clone()));
    }
}

fn interval(period: Millis) -> Interval {
    let mut interval = tokio::time::interval(to_duration(period));
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}

async fn sync_with_store(manager: Arc<AlertManager>) {
    let shortest_refresh = manager.clusters.all().iter().map(|cluster| cluster.refresh).min().unwrap_or(0);
    let mut interval = interval((shortest_refresh / 4).clamp(SECOND / 4, 2 * SECOND));
    loop {
        interval.tick().await;
        manager.read_store().await.ok();
        if manager.state().save_error.is_some() {
            manager.save_with_timeout().await;
        }
    }
}

async fn check_health(manager: Arc<AlertManager>, cluster: Arc<ClusterHandle>) {
    let started_at = now();
    let mut previous_check_at = None;
    let mut interval = interval(cluster.refresh.max(SECOND));
    loop {
        interval.tick().await;
        let now = now();
        let mut health = cluster.health(now);
        if health.last_poll.is_none() && now - started_at <= FIRST_POLL_TIMEOUT {
            continue;
        }
        let tick = PollTime { at: now, previous_at: previous_check_at.replace(now) };
        manager.update(|state| {
            let outage = manager.store.is_unreachable().then(|| tidemark_store::Error::Unreachable.to_string());
            let store_error = outage.or(health.store_error.take()).or(state.save_error.clone());
            let consequence = if manager.may_notify(state) { "" } else { NOTIFICATIONS_HELD };
            health.store_error = store_error.map(|cause| cause + consequence);
            state.step_evaluator(&cluster.name, |evaluator| evaluator.check_health(&health, tick), now);
        });
    }
}

/// A heartbeat needs current figures for every cluster. That also proves that the rules were evaluated, because a poll
/// is published only after its evaluation.
async fn send_heartbeats(manager: Arc<AlertManager>) {
    let mut interval = interval(SECOND / 4);
    let mut last_sent_at = None::<Instant>;
    loop {
        interval.tick().await;
        let Some((url, period)) = manager.settings().heartbeat.clone() else { continue };
        let is_due = last_sent_at.is_none_or(|at| to_millis(at.elapsed()) >= period);
        let may_notify = manager.may_notify(&manager.state());
        if is_due && may_notify && manager.clusters.all().iter().all(|cluster| !cluster.health(now()).stale) {
            last_sent_at = Some(Instant::now());
            if let Err(failure) = tidemark_notify::ping(&url).await {
                tracing::warn!("the heartbeat did not arrive: {}", failure.cause);
            }
        }
    }
}
