//! The alerts of one group. Its rules are matched once, so that a poll runs no pattern.

use std::sync::Arc;

use tidemark_types::{Alert, Finding, HOUR, Millis, Name, Resolution};

use super::policy::{Duty, GROUP_VANISHED, Roster};
use super::rule::Verdict;
use super::tracked::{Change, Subject, Tick, Tracker};
use super::{Sighting, Vitals};

/// A vanished group cannot recover unless it is made again, so its alert is closed after this long.
const MOURNING: Millis = HOUR;

pub struct GroupWatch {
    cluster: Name,
    name: Name,
    whole_duties: Vec<Arc<Duty>>,
    topic_duties: Vec<Arc<Duty>>,
    /// Those of `topic_duties` that match, for each topic that was seen.
    by_topic: Vec<(Name, Vec<Arc<Duty>>)>,
    vanishing: Arc<Duty>,
    /// It has had commits, and a rule cared.
    would_be_missed: bool,
    /// Until then it may vanish without an alert, since someone is changing it through Tidemark.
    pub excused_until: Millis,
    /// The last poll at which an onlooker saw it.
    looked_at: Millis,
    pub tracker: Tracker,
}

impl GroupWatch {
    pub fn new(cluster: &Name, name: &Name, roster: &Roster) -> Self {
        let duties = roster.duties.iter().filter(|duty| duty.rule.groups.allows(name)).cloned();
        let (whole_duties, topic_duties) = duties.partition(|duty| duty.rule.topics.is_none());
        Self {
            cluster: cluster.clone(),
            name: name.clone(),
            whole_duties,
            topic_duties,
            by_topic: Vec::new(),
            vanishing: roster.vanishing.clone(),
            would_be_missed: false,
            excused_until: 0,
            looked_at: 0,
            tracker: Tracker::default(),
        }
    }

    /// Takes over from the watch under an earlier policy.
    pub fn succeed(&mut self, earlier: GroupWatch, now: Millis, changes: &mut Vec<Change>) {
        (self.tracker, self.would_be_missed) = (earlier.tracker, earlier.would_be_missed && self.has_rules());
        (self.excused_until, self.looked_at) = (earlier.excused_until, earlier.looked_at);
        self.withdraw_orphans(now, changes);
    }

    pub fn withdraw_orphans(&mut self, now: Millis, changes: &mut Vec<Change>) {
        let has_rule = |alert: &Alert| match &alert.topic {
            None => self.whole_duties.iter().chain([&self.vanishing]).any(|duty| duty.rule.name == alert.rule),
            Some(topic) => self.topic_duties.iter().any(|duty| duty.rule.name == alert.rule && is_about(duty, topic)),
        };
        self.tracker.close(|alert| !has_rule(alert), Resolution::Withdrawn, now, changes);
    }

    pub fn has_rules(&self) -> bool {
        !self.whole_duties.is_empty() || self.has_topic_rules()
    }

    pub fn has_topic_rules(&self) -> bool {
        !self.topic_duties.is_empty()
    }

    /// Whether nothing can come of it while the group stays away.
    pub fn is_spent(&self) -> bool {
        !self.would_be_missed && self.tracker.0.is_empty()
    }

    /// `None` is a complete listing that lacks the group.
    pub fn observe(&mut self, tick: Tick, seen: Option<Sighting<'_>>, changes: &mut Vec<Change>) {
        let Some(seen) = seen else { return self.observe_absence(tick, changes) };
        self.take_note(seen);
        if !self.tracker.0.is_empty() {
            self.observe_vanishing(Verdict::Unmet, "the group is back", tick, changes);
            if seen.vitals.whole && seen.vitals.lag.is_none() {
                self.observe_lost_commits(&seen.vitals, tick.at, changes);
            }
        }
        let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: None, tick };
        judge(&mut self.tracker, &self.whole_duties, subject, (&seen.vitals, seen.reason), changes);
        if self.has_topic_rules() {
            self.observe_topics(tick, seen, changes);
        }
    }

    /// While another replica judges: renews what its alerts say, and changes the state of none. A group that is gone
    /// is missed for a while, in case that replica died before it could say so.
    pub fn look_on(&mut self, tick: Tick, seen: Option<Sighting<'_>>, missed_for: Millis) {
        let Some(seen) = seen else { return self.would_be_missed &= tick.at - self.looked_at <= missed_for };
        self.looked_at = tick.at;
        if self.tracker.0.is_empty() {
            return self.take_note(seen);
        }
        let mut kept = self.tracker.0.clone();
        self.observe(tick, Some(seen), &mut Vec::new());
        for tracked in kept.iter_mut().filter(|tracked| tracked.alert.latest.as_of < tick.at) {
            if let Some(newer) = self.tracker.0.iter().find(|newer| newer.alert.id == tracked.alert.id) {
                tracked.alert.latest = newer.alert.latest.clone();
            }
        }
        self.tracker.0 = kept;
    }

    /// Learns of the group without judging it.
    pub fn take_note(&mut self, seen: Sighting<'_>) {
        let Vitals { whole: true, lag, dormant, found_dead, .. } = seen.vitals else { return };
        if !self.by_topic.iter().map(|(topic, _)| topic).eq(seen.topics.iter().map(|(topic, _)| topic)) {
            self.match_topics(seen);
        }
        let mut duties = self.whole_duties.iter().chain(self.by_topic.iter().flat_map(|(_, duties)| duties));
        // A group that is being deleted may be seen for a poll without its commits.
        let is_cared_for =
            lag.map_or(self.would_be_missed, |_| duties.any(|duty| !(duty.rule.skip_dead && found_dead)));
        self.would_be_missed = is_cared_for && !dormant;
    }

    fn match_topics(&mut self, seen: Sighting<'_>) {
        let matching = |topic: &Name| self.topic_duties.iter().filter(|duty| is_about(duty, topic)).cloned().collect();
        self.by_topic = seen.topics.iter().map(|(topic, _)| (topic.clone(), matching(topic))).collect();
    }

    fn observe_topics(&mut self, tick: Tick, seen: Sighting<'_>, changes: &mut Vec<Change>) {
        if !seen.vitals.whole
            && seen.topics.iter().any(|(topic, _)| self.by_topic.iter().all(|(known, _)| known != topic))
        {
            self.match_topics(seen);
        }
        let vitals_in = |topic: &Name| seen.topics.iter().find(|(name, _)| name == topic).map(|(_, vitals)| vitals);
        for (topic, duties) in &self.by_topic {
            let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: Some(topic), tick };
            let vitals = vitals_in(topic).unwrap_or(&Vitals::UNREAD);
            // The group's reason is of its worst partitions, which may be another topic's.
            let label = (vitals.status != seen.vitals.status)
                .then(|| format!("its status in this topic is {}", vitals.status.label()));
            judge(&mut self.tracker, duties, subject, (vitals, label.as_deref().unwrap_or(seen.reason)), changes);
        }
        if seen.vitals.whole {
            let is_gone = |alert: &Alert| alert.topic.as_ref().is_some_and(|topic| vitals_in(topic).is_none());
            self.close_as_deleted(is_gone, tick.at, changes);
        }
    }

    /// Whoever was paged hears of the deletion, and needs no second page if the group goes with it.
    fn close_as_deleted(&mut self, which: impl Fn(&Alert) -> bool, now: Millis, changes: &mut Vec<Change>) {
        let was_paged = |alert: &Alert| alert.fired_at.is_some() && !alert.receivers.is_empty();
        self.would_be_missed &=
            !self.tracker.0.iter().any(|tracked| which(&tracked.alert) && was_paged(&tracked.alert));
        self.tracker.close(which, Resolution::Deleted, now, changes);
    }

    /// Commits go with their topic, and that is no recovery.
    fn observe_lost_commits(&mut self, vitals: &Vitals, now: Millis, changes: &mut Vec<Change>) {
        let unmet = self.whole_duties.iter().filter(|duty| duty.rule.verdict(vitals, true) == Verdict::Unmet);
        let unmet: Vec<_> = unmet.map(|duty| duty.rule.name.clone()).collect();
        let had_commits = |alert: &Alert| alert.trigger.as_ref().is_some_and(|trigger| trigger.lag.is_some());
        self.close_as_deleted(|alert| unmet.contains(&alert.rule) && had_commits(alert), now, changes);
    }

    fn observe_absence(&mut self, tick: Tick, changes: &mut Vec<Change>) {
        let is_vanishing = |alert: &Alert| &*alert.rule == GROUP_VANISHED;
        let now = tick.at;
        let is_over = |alert: &Alert| !is_vanishing(alert) || alert.fired_at.is_some_and(|at| now - at >= MOURNING);
        self.close_as_deleted(is_over, now, changes);
        if (std::mem::take(&mut self.would_be_missed) && now >= self.excused_until) || !self.tracker.0.is_empty() {
            self.observe_vanishing(
                Verdict::Met,
                "the group is gone: it was deleted, or its offsets expired",
                tick,
                changes,
            );
        }
    }

    fn observe_vanishing(&mut self, verdict: Verdict, reason: &str, tick: Tick, changes: &mut Vec<Change>) {
        let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: None, tick };
        let describe = |_| Finding { as_of: tick.at, reason: reason.to_owned(), ..Finding::default() };
        self.tracker.observe(&self.vanishing, subject, |_| verdict, describe, changes);
    }
}

fn is_about(duty: &Duty, topic: &str) -> bool {
    duty.rule.topics.as_ref().is_some_and(|filter| filter.allows(topic))
}

fn judge(
    tracker: &mut Tracker,
    duties: &[Arc<Duty>],
    subject: Subject<'_>,
    (vitals, reason): (&Vitals, &str),
    changes: &mut Vec<Change>,
) {
    for duty in duties {
        let describe = |firing| vitals.finding(subject.tick.at, duty.rule.reason(vitals, firing, reason));
        tracker.observe(duty, subject, |firing| duty.rule.verdict(vitals, firing), describe, changes);
    }
}
