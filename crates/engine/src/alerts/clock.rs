//! What must go on when polling does not: the check of Tidemark's own health, and the heartbeat.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::alerts::Tick;
use tidemark_types::{MINUTE, Millis, SECOND};
use tokio::time::{Instant, MissedTickBehavior};

use super::Alarms;
use crate::now;
use crate::watched::Watched;

/// How long the first poll after a start may take before that counts as blindness.
const FIRST_POLL: Millis = 2 * MINUTE;

pub fn keep_time(alarms: &Arc<Alarms>, clusters: &[Arc<Watched>]) {
    for cluster in clusters {
        tokio::spawn(check_health(alarms.clone(), cluster.clone()));
    }
    tokio::spawn(beat(alarms.clone(), clusters.to_vec()));
}

fn ticks(period: Millis) -> tokio::time::Interval {
    let mut ticks = tokio::time::interval(Duration::from_millis(period as u64));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}

async fn check_health(alarms: Arc<Alarms>, cluster: Arc<Watched>) {
    let (began, mut last, mut ticks) = (now(), None, ticks(cluster.refresh.max(SECOND)));
    loop {
        ticks.tick().await;
        let (now, mut health) = (now(), cluster.health(now()));
        if health.last_poll.is_some() || now - began > FIRST_POLL {
            alarms.amend(|books| {
                health.store_error = health.store_error.take().or(books.save_error.clone());
                books.advance(
                    &cluster.name,
                    |watch| watch.check_health(&health, Tick { at: now, follows: last.replace(now) }),
                    now,
                );
            });
        }
    }
}

/// A poll is published only after its rules were evaluated, so current figures prove both.
async fn beat(alarms: Arc<Alarms>, clusters: Vec<Arc<Watched>>) {
    let (mut ticks, mut last) = (ticks(SECOND / 4), None::<Instant>);
    loop {
        ticks.tick().await;
        let Some((url, every)) = alarms.alerting().heartbeat.clone() else { continue };
        let is_due = last.is_none_or(|last| last.elapsed().as_millis() as Millis >= every);
        if is_due && clusters.iter().all(|cluster| !cluster.health(now()).stale) {
            last = Some(Instant::now());
            if let Err(failure) = tidemark_notify::ping(&url).await {
                tracing::warn!("the heartbeat did not arrive: {}", failure.cause);
            }
        }
    }
}
