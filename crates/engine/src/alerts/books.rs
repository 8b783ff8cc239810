//! All that alerting remembers, and the records by which it survives a restart.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use tidemark_core::Snapshot;
use tidemark_core::alerts::{Change, Message, PageChange, Pager, Round, Tracked, Watch};
use tidemark_notify::{Channel, Receiver, one_line};
use tidemark_store::{Batch, Error, Fence, Shelf, Store};
use tidemark_types::{Alert, AlertState, Millis, Name, Resolution, Silence};

use super::outbox::Outbox;
use crate::Alerting;
use crate::watched::Watched;

/// A page waits at most this many polls for others that would make it a digest.
const GATHERING_POLLS: Millis = 3;
const RECENTLY_ENDED: usize = 200;

#[derive(Default)]
pub struct Books {
    /// With none, another replica judges, and these are a copy of its books.
    pub(super) fence: Option<Fence>,
    pub(super) edition: Option<Name>,
    pub(super) alerting: Arc<Alerting>,
    pub(super) watches: BTreeMap<Name, Watch>,
    pub(super) pager: Pager,
    pub(super) silences: Vec<Silence>,
    pub(super) outbox: Outbox,
    /// They have left the settings, and are still owed the resolutions of their pages.
    pub(super) retired: Vec<Receiver>,
    /// Newest first; the store may not have them yet.
    pub(super) recently_ended: VecDeque<Alert>,
    pub(super) refused_files: Vec<String>,
    /// The receivers that have a task.
    pub(super) staffed: BTreeSet<Name>,
    pub(super) unsaved: Batch,
    /// Silences and excuses, which any replica may write.
    pub(super) unsaved_wishes: Batch,
    pub(super) save_error: Option<String>,
    refresh: Millis,
}

/// The books as the store has them.
pub struct Stored {
    edition: Option<Name>,
    alerts: Vec<Tracked>,
    pager: Pager,
    outbox: Outbox,
}

impl Stored {
    pub async fn read(store: &Store, edition: Option<Name>) -> Result<Self, Error> {
        let (alerts, pages) = (store.all(Shelf::OpenAlerts).await?, store.all(Shelf::Pages).await?);
        Ok(Self { edition, alerts, pager: Pager::new(pages), outbox: Outbox::open(store).await? })
    }
}

impl Books {
    pub fn new(alerting: Alerting, clusters: &[Arc<Watched>]) -> Self {
        let watch =
            |cluster: &Arc<Watched>| (cluster.name.clone(), Watch::new(cluster.name.clone(), alerting.policy.clone()));
        Self {
            watches: clusters.iter().map(watch).collect(),
            alerting: Arc::new(alerting),
            refresh: clusters.iter().map(|cluster| cluster.refresh).max().unwrap_or(0),
            ..Self::default()
        }
    }

    /// Drops what was not saved. Returns the messages that only this replica knows to be owed.
    pub(super) fn replace(
        &mut self,
        mut stored: Stored,
        fence: Option<Fence>,
        clusters: &[Arc<Watched>],
        now: Millis,
    ) -> Vec<(Receiver, Message)> {
        let owed = if self.fence.is_some() { self.pager.owed_beyond(&stored.pager, now) } else { Vec::new() };
        (self.pager, self.outbox, self.edition, self.fence) = (stored.pager, stored.outbox, stored.edition, fence);
        (self.unsaved, self.save_error) = (Batch::default(), None);
        self.recently_ended.clear();
        let mut changes = Vec::new();
        for cluster in clusters {
            let Some(watch) = self.watches.get_mut(&cluster.name) else { continue };
            let own = stored.alerts.extract_if(.., |tracked| tracked.alert.cluster == cluster.name).collect();
            changes.extend(watch.restore(own, &cluster.included, now));
            cluster.state().snapshot.iter().for_each(|last| watch.look_on(last));
        }
        changes.extend(stored.alerts.into_iter().map(|tracked| tracked.end(Resolution::Withdrawn, now)));
        self.settle(changes, now);
        let address = |(name, message): (Name, Message)| {
            Some((self.receivers().find(|known| known.name == name)?.clone(), message))
        };
        owed.into_iter().filter_map(address).collect()
    }

    pub(super) fn evaluate(&mut self, cluster: &str, snapshot: &Snapshot, follows: Option<Millis>, now: Millis) {
        match self.watches.get_mut(cluster) {
            Some(watch) if self.fence.is_none() => watch.look_on(snapshot),
            _ => self.advance(cluster, |watch| watch.step(snapshot, follows), now),
        }
    }

    pub(super) fn advance(&mut self, cluster: &str, step: impl FnOnce(&mut Watch) -> Vec<Change>, now: Millis) {
        let changes = self.watches.get_mut(cluster).filter(|_| self.fence.is_some()).map(step).unwrap_or_default();
        self.settle(changes, now);
    }

    pub(super) fn adopt(&mut self, alerting: Arc<Alerting>, now: Millis) {
        let changes = self.watches.values_mut().flat_map(|watch| watch.adopt(alerting.policy.clone(), now)).collect();
        self.retired.extend(self.alerting.receivers.iter().cloned());
        self.retired.retain(|old| alerting.receivers.iter().all(|new| new.name != old.name));
        self.alerting = alerting;
        self.settle(changes, now);
    }

    /// A change of state and the messages that it causes are in one batch, so a crash keeps both or neither.
    pub(super) fn settle(&mut self, changes: Vec<Change>, now: Millis) {
        for expired in self.silences.extract_if(.., |silence| silence.expires_at <= now) {
            self.unsaved_wishes.remove(Shelf::Silences, &expired.id);
        }
        if self.fence.is_none() {
            return;
        }
        let ended: Vec<_> = changes.into_iter().filter_map(|change| self.record(change)).collect();
        for change in self.page(&ended, now) {
            self.record_page(change, now);
        }
        self.retired.retain(|receiver| {
            self.pager.has_open_page(&receiver.name) || self.outbox.waiting(&receiver.name).next().is_some()
        });
        let names: Vec<_> = self.receivers().map(|receiver| receiver.name.clone()).collect();
        self.outbox.keep_only(&names, &mut self.unsaved);
    }

    pub(super) fn receivers(&self) -> impl Iterator<Item = &Receiver> {
        self.alerting.receivers.iter().chain(&self.retired)
    }

    /// Returns an alert that has been resolved.
    fn record(&mut self, change: Change) -> Option<Alert> {
        match change {
            Change::Advanced(tracked) => {
                let alert = &tracked.alert;
                if alert.fired_at == Some(alert.latest.as_of) {
                    log(alert, "fires");
                }
                self.unsaved.put(Shelf::OpenAlerts, &alert.id, ("", alert.pending_since), &tracked);
                None
            }
            Change::Ended(alert) => {
                self.unsaved.remove(Shelf::OpenAlerts, &alert.id);
                let place = (alert.group.as_deref().unwrap_or_default(), alert.resolved_at?);
                log(&alert, "is resolved");
                self.unsaved.put(Shelf::PastAlerts, &alert.id, place, &alert);
                self.recently_ended.truncate(RECENTLY_ENDED - 1);
                self.recently_ended.push_front(alert.clone());
                Some(alert)
            }
        }
    }

    fn page(&mut self, ended: &[Alert], now: Millis) -> Vec<PageChange> {
        let receivers = self.alerting.receivers.iter().chain(&self.retired);
        let self_grouping = receivers.filter(|receiver| matches!(receiver.channel, Channel::Alertmanager(_)));
        self.pager.round(&Round {
            alerts: self.watches.values().flat_map(Watch::alerts).collect(),
            ended,
            silences: &self.silences,
            self_grouping: &self_grouping.map(|receiver| receiver.name.clone()).collect::<Vec<_>>(),
            remind_every: self.alerting.policy.remind_every,
            gathering: GATHERING_POLLS * self.refresh,
            now,
        })
    }

    fn record_page(&mut self, PageChange { page, is_over, message }: PageChange, now: Millis) {
        let name = format!("{}/{}", page.id, page.receiver);
        if is_over {
            self.unsaved.remove(Shelf::Pages, &name);
        } else {
            self.unsaved.put(Shelf::Pages, &name, ("", now), &page);
        }
        if let Some(message) = message {
            self.outbox.push(page.receiver, message, now, &mut self.unsaved);
        }
    }

    pub(super) fn open_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.watches.values().flat_map(Watch::alerts)
    }

    pub(super) fn firing_groups(&self, cluster: &str) -> BTreeSet<Name> {
        let alerts = self.watches.get(cluster).into_iter().flat_map(Watch::alerts);
        alerts.filter(|alert| alert.state == AlertState::Firing).filter_map(|alert| alert.group.clone()).collect()
    }
}

fn log(alert: &Alert, what: &str) {
    let Alert { rule, cluster, group, latest, .. } = alert;
    let whose = group.as_ref().map(|group| format!("group `{group}` of ")).unwrap_or_default();
    tracing::info!("{}", one_line(&format!("alert `{rule}` on {whose}cluster `{cluster}` {what}: {}", latest.reason)));
}
