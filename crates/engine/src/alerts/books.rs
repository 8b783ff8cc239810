//! All that alerting remembers, and the records by which it survives a restart.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use tidemark_core::alerts::{Change, PageChange, Pager, Round, Tracked, Watch};
use tidemark_core::{Filter, Snapshot};
use tidemark_notify::{Channel, Receiver, one_line};
use tidemark_store::{Batch, Error, Shelf, Store};
use tidemark_types::{Alert, AlertState, Millis, Name, Resolution, Silence};

use super::outbox::Outbox;
use crate::Alerting;

/// A page waits at most this many polls for others that would make it a digest.
const GATHERING_POLLS: Millis = 3;
const RECENTLY_ENDED: usize = 200;

pub struct Books {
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
    pub(super) save_error: Option<String>,
    refresh: Millis,
}

/// A cluster as a restart finds it.
pub struct Opening<'a> {
    pub cluster: &'a Name,
    pub last: Option<&'a Snapshot>,
    pub included: &'a Filter,
    pub refresh: Millis,
}

impl Books {
    pub async fn open(store: &Store, alerting: Alerting, clusters: &[Opening<'_>], now: Millis) -> Result<Self, Error> {
        let mut books = Self {
            alerting: Arc::new(alerting),
            watches: BTreeMap::new(),
            pager: Pager::new(store.all(Shelf::Pages).await?),
            silences: store.all(Shelf::Silences).await?,
            outbox: Outbox::open(store).await?,
            recently_ended: VecDeque::new(),
            refused_files: Vec::new(),
            staffed: BTreeSet::new(),
            retired: Vec::new(),
            unsaved: Batch::default(),
            save_error: None,
            refresh: clusters.iter().map(|cluster| cluster.refresh).max().unwrap_or(0),
        };
        let (mut kept, mut changes) = (store.all::<Tracked>(Shelf::OpenAlerts).await?, Vec::new());
        for Opening { cluster, last, included, .. } in clusters {
            let mut watch = Watch::new((*cluster).clone(), books.alerting.policy.clone());
            let own = kept.extract_if(.., |tracked| tracked.alert.cluster == **cluster).collect();
            changes.extend(watch.restore(own, *last, included, now));
            books.watches.insert((*cluster).clone(), watch);
        }
        changes.extend(kept.into_iter().map(|tracked| tracked.end(Resolution::Withdrawn, now)));
        books.settle(changes, now);
        Ok(books)
    }

    pub(super) fn advance(&mut self, cluster: &str, step: impl FnOnce(&mut Watch) -> Vec<Change>, now: Millis) {
        let changes = self.watches.get_mut(cluster).map(step).unwrap_or_default();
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
        let ended: Vec<_> = changes.into_iter().filter_map(|change| self.record(change)).collect();
        for expired in self.silences.extract_if(.., |silence| silence.expires_at <= now) {
            self.unsaved.remove(Shelf::Silences, &expired.id);
        }
        for change in self.page(&ended, now) {
            self.record_page(change, now);
        }
        self.retired
            .retain(|receiver| self.pager.has_open_page(&receiver.name) || self.outbox.first(&receiver.name).is_some());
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
