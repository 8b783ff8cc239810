//! What must go on when polling does not: the check of Tidemark's own health, the heartbeat, and reading the store.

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
const PAGES_ARE_HELD: &str = "; all other pages wait for it, since another replica may be sending them";

pub fn keep_time(alarms: &Arc<Alarms>) {
    for cluster in &alarms.clusters {
        tokio::spawn(check_health(alarms.clone(), cluster.clone()));
    }
    tokio::spawn(beat(alarms.clone()));
    if alarms.store.is_shared() {
        tokio::spawn(keep_books_fresh(alarms.clone()));
    }
}

async fn keep_books_fresh(alarms: Arc<Alarms>) {
    let refresh = alarms.clusters.iter().map(|cluster| cluster.refresh).min().unwrap_or(0);
    let mut ticks = ticks((refresh / 4).clamp(SECOND / 4, 2 * SECOND));
    loop {
        ticks.tick().await;
        alarms.read_store().await.ok();
        if alarms.books().save_error.is_some() {
            alarms.save_in_time().await;
        }
    }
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
                let held = if alarms.may_page(books) { "" } else { PAGES_ARE_HELD };
                let absence = alarms.store.is_away().then(|| tidemark_store::Error::Away.to_string());
                health.store_error =
                    absence.or(health.store_error.take()).or(books.save_error.clone()).map(|cause| cause + held);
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
async fn beat(alarms: Arc<Alarms>) {
    let (mut ticks, mut last) = (ticks(SECOND / 4), None::<Instant>);
    loop {
        ticks.tick().await;
        let Some((url, every)) = alarms.alerting().heartbeat.clone() else { continue };
        let is_due = last.is_none_or(|last| last.elapsed().as_millis() as Millis >= every);
        let is_paging = alarms.may_page(&alarms.books());
        if is_due && is_paging && alarms.clusters.iter().all(|cluster| !cluster.health(now()).stale) {
            last = Some(Instant::now());
            if let Err(failure) = tidemark_notify::ping(&url).await {
                tracing::warn!("the heartbeat did not arrive: {}", failure.cause);
            }
        }
    }
}
