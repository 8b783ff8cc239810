//! Decides who is told what, and remembers it.
//!
//! Invariant: a receiver gets one firing message for a page and, once all its alerts have ended, one resolution.
//! Nobody hears the resolution of a page that they never had.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertState, Millis, Name, Silence};

use super::{Message, is_about_store, is_silenced, stable_id};

/// This many alerts of a team that fire together make one page.
const DIGEST_FROM: usize = 5;

/// One alert, or a digest of them, that a receiver has been told of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub receiver: Name,
    /// The alert's own, unless this is a digest.
    pub id: Name,
    pub alerts: Vec<Alert>,
    told_at: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PageChange {
    pub page: Page,
    pub is_over: bool,
    pub message: Option<Message>,
}

/// What a round of paging goes by.
pub struct Round<'a> {
    /// Pending and firing, of every cluster.
    pub alerts: Vec<&'a Alert>,
    pub ended: &'a [Alert],
    pub silences: &'a [Silence],
    /// Receivers that group and remind by themselves, and so get each alert apart and once.
    pub self_grouping: &'a [Name],
    pub remind_every: Option<Millis>,
    /// How long a page may wait for pending alerts that would make it a digest.
    pub gathering: Millis,
    pub now: Millis,
}

#[derive(Default)]
pub struct Pager {
    pages: Vec<Page>,
}

impl Pager {
    pub fn new(pages: Vec<Page>) -> Self {
        Self { pages }
    }

    pub fn round(&mut self, round: &Round<'_>) -> Vec<PageChange> {
        let mut changes = Vec::new();
        for page in self.new_pages(round) {
            changes.push(PageChange { page: page.clone(), is_over: false, message: Some(page.message(false)) });
            self.pages.push(page);
        }
        let known = round.alerts.iter().copied().chain(round.ended);
        let known: HashMap<_, _> = known.map(|alert| (&*alert.id, alert)).collect();
        self.pages.retain_mut(|page| {
            let change = page.follow_up(&known, round);
            let is_over = change.as_ref().is_some_and(|change| change.is_over);
            changes.extend(change);
            !is_over
        });

        changes
    }

    /// The resolutions that `successor` will never send, as it has not heard of their pages about the store.
    pub fn owed_beyond(&self, successor: &Pager, now: Millis) -> Vec<(Name, Message)> {
        let is_known = |page: &&Page| {
            successor.pages.iter().any(|known| (&known.id, &known.receiver) == (&page.id, &page.receiver))
        };
        let unknown = self.pages.iter().filter(|page| is_about_store(&page.alerts) && !is_known(page));
        unknown.map(|page| (page.receiver.clone(), page.message(false).resolved_at(now))).collect()
    }

    pub fn has_open_page(&self, receiver: &str) -> bool {
        self.pages.iter().any(|page| *page.receiver == *receiver)
    }

    /// The alerts that a receiver has been told are firing, as they are now.
    pub fn open_alerts<'a>(&self, receiver: &str, alerts: impl Iterator<Item = &'a Alert>) -> Vec<Alert> {
        let told = self.told();
        alerts.filter(|alert| told.contains(&(receiver, &*alert.id))).cloned().collect()
    }

    fn told(&self) -> HashSet<(&str, &str)> {
        self.pages.iter().flat_map(|page| page.alerts.iter().map(|alert| (&*page.receiver, &*alert.id))).collect()
    }

    fn new_pages(&self, round: &Round<'_>) -> Vec<Page> {
        let told = self.told();
        let mut untold = BTreeMap::<_, Vec<&Alert>>::new();
        // An alert that ended while its page was gathering is still told.
        let briefly_fired = round.ended.iter().filter(|alert| alert.fired_at >= Some(round.now - round.gathering));
        for alert in round.alerts.iter().copied().chain(briefly_fired).filter(|alert| !round.is_silenced(alert)) {
            for receiver in alert.receivers.iter().filter(|receiver| !told.contains(&(&***receiver, &*alert.id))) {
                let goes_alone = alert.group.is_none() || round.self_grouping.contains(receiver);
                untold.entry((receiver, &alert.team, goes_alone.then_some(&alert.id))).or_default().push(alert);
            }
        }
        untold.into_iter().flat_map(|((receiver, ..), alerts)| pages_for(receiver, alerts, round)).collect()
    }
}

/// The untold alerts of one team, as pages.
fn pages_for(receiver: &Name, alerts: Vec<&Alert>, round: &Round<'_>) -> Vec<Page> {
    let is_crowd = alerts.len() >= DIGEST_FROM;
    let (fired, pending): (Vec<_>, Vec<_>) = alerts.into_iter().partition(|alert| alert.fired_at.is_some());
    let may_wait = |alert: &&Alert| alert.resolved_at.is_none() && alert.fired_at > Some(round.now - round.gathering);
    let is_coming =
        |alert: &&Alert| fired.iter().any(|first| (alert.pending_since - first.pending_since).abs() <= round.gathering);
    if is_crowd && fired.iter().all(may_wait) && pending.iter().any(is_coming) {
        return Vec::new();
    }
    let page = |id, alerts: &[&Alert]| Page {
        receiver: receiver.clone(),
        id,
        alerts: alerts.iter().map(|alert| (*alert).clone()).collect(),
        told_at: round.now,
    };
    match fired.len() {
        DIGEST_FROM.. => vec![page(stable_id(fired.iter().map(|alert| &*alert.id)), &fired)],
        _ => fired.iter().map(|alert| page(alert.id.clone(), &[alert])).collect(),
    }
}

impl Round<'_> {
    fn is_silenced(&self, alert: &Alert) -> bool {
        is_silenced(self.silences, alert, self.now)
    }
}

impl Page {
    fn follow_up(&mut self, known: &HashMap<&str, &Alert>, round: &Round<'_>) -> Option<PageChange> {
        let some_ended = self.take_over(known, |alert| alert.state == AlertState::Resolved);
        let is_over = self.alerts.iter().all(|alert| alert.state == AlertState::Resolved);
        let reminds = !is_over && self.is_reminder_due(round);
        if reminds {
            self.take_over(known, |_| true);
            self.told_at = round.now;
        }
        let message = (is_over || reminds).then(|| Message { resolved: is_over, ..self.message(reminds) });
        (some_ended || message.is_some()).then(|| PageChange { page: self.clone(), is_over, message })
    }

    /// Brings the chosen alerts up to date. Returns whether there were any.
    fn take_over(&mut self, known: &HashMap<&str, &Alert>, chosen: impl Fn(&Alert) -> bool) -> bool {
        let mut any = false;
        for alert in &mut self.alerts {
            if let Some(newer) = known.get(&*alert.id).filter(|newer| chosen(newer)) {
                (*alert, any) = ((*newer).clone(), true);
            }
        }
        any
    }

    fn is_reminder_due(&self, round: &Round<'_>) -> bool {
        round.remind_every.is_some_and(|every| round.now - self.told_at >= every)
            && !round.self_grouping.contains(&self.receiver)
            && self.alerts.iter().any(|alert| alert.state == AlertState::Firing && !round.is_silenced(alert))
    }

    fn message(&self, reminder: bool) -> Message {
        let alerts = self.alerts.iter().filter(|alert| !reminder || alert.state == AlertState::Firing);
        Message { id: self.id.clone(), resolved: false, reminder, alerts: alerts.cloned().collect() }
    }
}
