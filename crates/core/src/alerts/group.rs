//! The alerts of one group. Its rules are matched once, so that a poll runs no pattern.

use std::sync::Arc;

use tidemark_types::{Alert, Finding, HOUR, Millis, Name, Resolution};

use super::policy::{Duty, GROUP_VANISHED, Roster};
use super::rule::Verdict;
use super::tracked::{Change, Subject, Tracker};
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
    /// When last read it had commits, and a rule cared.
    would_be_missed: bool,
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
            tracker: Tracker::default(),
        }
    }

    /// Takes over from the watch under an earlier policy.
    pub fn succeed(&mut self, earlier: GroupWatch, now: Millis, changes: &mut Vec<Change>) {
        (self.tracker, self.would_be_missed) = (earlier.tracker, earlier.would_be_missed && self.has_rules());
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
    pub fn observe(&mut self, now: Millis, seen: Option<Sighting<'_>>, changes: &mut Vec<Change>) {
        let Some(seen) = seen else { return self.observe_absence(now, changes) };
        self.take_note(seen);
        if !self.tracker.0.is_empty() {
            self.observe_vanishing(Verdict::Unmet, "the group is back", now, changes);
        }
        let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: None };
        judge(&mut self.tracker, &self.whole_duties, subject, (&seen.vitals, seen.reason), now, changes);
        if self.has_topic_rules() {
            self.observe_topics(now, seen, changes);
        }
    }

    /// Learns of the group without judging it.
    pub fn take_note(&mut self, seen: Sighting<'_>) {
        let Vitals { whole: true, lag, dormant, found_dead, .. } = seen.vitals else { return };
        if !self.by_topic.iter().map(|(topic, _)| topic).eq(seen.topics.iter().map(|(topic, _)| topic)) {
            self.match_topics(seen);
        }
        let mut duties = self.whole_duties.iter().chain(self.by_topic.iter().flat_map(|(_, duties)| duties));
        self.would_be_missed = lag.is_some() && !dormant && duties.any(|duty| !(duty.rule.skip_dead && found_dead));
    }

    fn match_topics(&mut self, seen: Sighting<'_>) {
        let matching = |topic: &Name| self.topic_duties.iter().filter(|duty| is_about(duty, topic)).cloned().collect();
        self.by_topic = seen.topics.iter().map(|(topic, _)| (topic.clone(), matching(topic))).collect();
    }

    fn observe_topics(&mut self, now: Millis, seen: Sighting<'_>, changes: &mut Vec<Change>) {
        if !seen.vitals.whole
            && seen.topics.iter().any(|(topic, _)| self.by_topic.iter().all(|(known, _)| known != topic))
        {
            self.match_topics(seen);
        }
        let vitals_in = |topic: &Name| seen.topics.iter().find(|(name, _)| name == topic).map(|(_, vitals)| vitals);
        for (topic, duties) in &self.by_topic {
            let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: Some(topic) };
            let vitals = vitals_in(topic).unwrap_or(&Vitals::UNREAD);
            // The group's reason is of its worst partitions, which may be another topic's.
            let label = (vitals.status != seen.vitals.status)
                .then(|| format!("its status in this topic is {}", vitals.status.label()));
            judge(&mut self.tracker, duties, subject, (vitals, label.as_deref().unwrap_or(seen.reason)), now, changes);
        }
        if seen.vitals.whole {
            let is_gone = |alert: &Alert| alert.topic.as_ref().is_some_and(|topic| vitals_in(topic).is_none());
            self.tracker.close(is_gone, Resolution::Deleted, now, changes);
        }
    }

    /// Whoever was paged for the group hears that it is deleted, and needs no second page.
    fn observe_absence(&mut self, now: Millis, changes: &mut Vec<Change>) {
        let is_vanishing = |alert: &Alert| &*alert.rule == GROUP_VANISHED;
        let was_paged = self.tracker.0.iter().any(|tracked| tracked.is_firing() && !is_vanishing(&tracked.alert));
        let is_over = |alert: &Alert| !is_vanishing(alert) || alert.fired_at.is_some_and(|at| now - at >= MOURNING);
        self.tracker.close(is_over, Resolution::Deleted, now, changes);
        if (std::mem::take(&mut self.would_be_missed) && !was_paged) || !self.tracker.0.is_empty() {
            self.observe_vanishing(
                Verdict::Met,
                "the group is gone: it was deleted, or its offsets expired",
                now,
                changes,
            );
        }
    }

    fn observe_vanishing(&mut self, verdict: Verdict, reason: &str, now: Millis, changes: &mut Vec<Change>) {
        let subject = Subject { cluster: &self.cluster, group: Some(&self.name), topic: None };
        let describe = |_| Finding { as_of: now, reason: reason.to_owned(), ..Finding::default() };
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
    now: Millis,
    changes: &mut Vec<Change>,
) {
    for duty in duties {
        let describe = |firing| vitals.finding(now, duty.rule.reason(vitals, firing, reason));
        tracker.observe(duty, subject, |firing| duty.rule.verdict(vitals, firing), describe, changes);
    }
}
