//! Runs rules over stored polls, a stretch of one group at a time, since that is how history is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tidemark_types::{Alert, Backtest, Millis, Name};

use super::group::GroupWatch;
use super::watch::Assignments;
use super::{Change, Policy, Sighting, Tick};

const MAX_ALERTS: usize = 1_000;

/// One group over a stretch of polls.
pub trait Sightings {
    /// The group at the next poll, or `None` if it did not exist then.
    fn next_sighting(&mut self) -> Option<Sighting<'_>>;
}

pub struct Replay {
    assignments: Assignments,
    groups: BTreeMap<Name, GroupWatch>,
    /// The times of the stretch under way; `None` for a poll that is outside the period or was judged before.
    stretch: Vec<Option<Tick>>,
    judged_until: Millis,
    to: Millis,
    seen_in_stretch: BTreeSet<Name>,
    result: Backtest,
}

impl Replay {
    pub fn new(cluster: Name, policy: Arc<Policy>, from: Millis, to: Millis) -> Self {
        Self {
            assignments: Assignments::new(cluster, policy),
            groups: BTreeMap::new(),
            stretch: Vec::new(),
            judged_until: from - 1,
            to,
            seen_in_stretch: BTreeSet::new(),
            result: Backtest::default(),
        }
    }

    /// Returns whether any of these polls is to be judged.
    pub fn begin_stretch(&mut self, polls: impl Iterator<Item = Tick>) -> bool {
        self.stretch = polls.map(|tick| (tick.at > self.judged_until && tick.at <= self.to).then_some(tick)).collect();
        self.judged_until = self.stretch.iter().flatten().map(|tick| tick.at).max().unwrap_or(self.judged_until);
        self.result.polls += self.stretch.iter().flatten().count() as u32;
        self.stretch.iter().any(Option::is_some)
    }

    /// `None` if no rule applies to the group; otherwise whether its topics are needed.
    pub fn wants(&mut self, group: &Name) -> Option<bool> {
        let watch = self.groups.entry(group.clone()).or_insert_with(|| self.assignments.watch(group));
        self.seen_in_stretch.insert(group.clone());
        watch.has_rules().then(|| watch.has_topic_rules())
    }

    pub fn judge(&mut self, group: &Name, sightings: &mut impl Sightings) {
        let Some(watch) = self.groups.get_mut(group) else { return };
        let mut changes = Vec::new();
        for tick in &self.stretch {
            let seen = sightings.next_sighting();
            tick.iter().for_each(|tick| watch.observe(*tick, seen, &mut changes));
        }
        self.collect(changes);
    }

    /// The groups that the stretch did not have are gone.
    pub fn end_stretch(&mut self) {
        let (seen, mut changes) = (std::mem::take(&mut self.seen_in_stretch), Vec::new());
        for (_, watch) in self.groups.iter_mut().filter(|(name, watch)| !watch.is_spent() && !seen.contains(*name)) {
            self.stretch.iter().flatten().for_each(|tick| watch.observe(*tick, None, &mut changes));
        }
        self.collect(changes);
    }

    fn collect(&mut self, changes: Vec<Change>) {
        let ended = changes.into_iter().filter_map(|change| match change {
            Change::Ended(alert) => Some(alert),
            Change::Advanced(_) => None,
        });
        add_fired(&mut self.result, ended);
    }

    /// Adds what this cluster gave to the result of others.
    pub fn finish(mut self, all: &mut Backtest) {
        let open = self.groups.values().flat_map(|watch| &watch.tracker.0).map(|tracked| tracked.alert.clone());
        add_fired(&mut self.result, open);
        all.groups += self.groups.values().filter(|watch| watch.has_rules()).count() as u32;
        all.polls += self.result.polls;
        all.total += self.result.total;
        all.alerts.append(&mut self.result.alerts);
        keep_first(&mut all.alerts);
    }
}

fn add_fired(result: &mut Backtest, alerts: impl Iterator<Item = Alert>) {
    for alert in alerts.filter(|alert| alert.fired_at.is_some()) {
        result.total += 1;
        result.alerts.push(alert);
        if result.alerts.len() >= 2 * MAX_ALERTS {
            keep_first(&mut result.alerts);
        }
    }
}

fn keep_first(alerts: &mut Vec<Alert>) {
    alerts.sort_by(|one, other| (one.fired_at, &one.group, &one.id).cmp(&(other.fired_at, &other.group, &other.id)));
    alerts.truncate(MAX_ALERTS);
}
