//! One alert's way from pending through firing to resolved.
//!
//! Invariant: a verdict that is unknown fires nothing and resolves nothing.

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertState, Finding, Millis, Name, Resolution};

use super::policy::Duty;
use super::rule::{Hold, Verdict};
use super::stable_id;

/// An alert that is pending or firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub alert: Alert,
    /// Of polls that speak for the next state.
    streak: Option<Streak>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Streak {
    last: Millis,
    polls: u32,
    /// Time in which nobody watched does not count.
    watched: Millis,
}

/// The time of a poll, and of the one before unless polling had a break between them.
#[derive(Clone, Copy, Debug)]
pub struct Tick {
    pub at: Millis,
    pub follows: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Advanced(Tracked),
    /// It is still `pending` if it never fired.
    Ended(Alert),
}

/// What an alert is about, and when.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub cluster: &'a Name,
    pub group: Option<&'a Name>,
    pub topic: Option<&'a Name>,
    pub tick: Tick,
}

/// The alerts of one group or one cluster.
#[derive(Debug, Default)]
pub struct Tracker(pub Vec<Tracked>);

impl Tracker {
    /// `judge` and `describe` are told whether the alert is firing.
    #[inline]
    pub fn observe(
        &mut self,
        duty: &Duty,
        subject: Subject<'_>,
        judge: impl FnOnce(bool) -> Verdict,
        describe: impl FnOnce(bool) -> Finding,
        changes: &mut Vec<Change>,
    ) {
        let known = self.0.iter().position(|tracked| tracked.is_of(duty, subject.topic));
        let firing = known.is_some_and(|index| self.0[index].is_firing());
        let verdict = judge(firing);
        if known.is_some() || verdict == Verdict::Met {
            let finding = describe(firing);
            let index = known.unwrap_or_else(|| {
                self.0.push(Tracked::pending(duty, subject));
                self.0.len() - 1
            });
            self.0[index].alert.latest = finding;
            self.advance(index, duty, verdict, subject.tick, changes);
        }
    }

    fn advance(&mut self, index: usize, duty: &Duty, verdict: Verdict, tick: Tick, changes: &mut Vec<Change>) {
        let tracked = &mut self.0[index];
        let before = (tracked.alert.state, tracked.streak);
        tracked.alert.receivers = duty.receivers.clone();
        let has_ended = match (tracked.is_firing(), verdict) {
            (false, Verdict::Unmet) => true,
            (false, Verdict::Unknown) => false,
            (false, Verdict::Met) => {
                if tracked.outlasts(duty.rule.holds.fire, tick) {
                    tracked.fire(duty);
                }
                false
            }
            (true, Verdict::Unmet) => tracked.outlasts(duty.rule.holds.clear, tick),
            (true, Verdict::Met | Verdict::Unknown) => {
                tracked.streak = None;
                false
            }
        };
        if has_ended {
            changes.push(self.0.remove(index).end(Resolution::Recovered, tick.at));
        } else if before != (tracked.alert.state, tracked.streak) {
            if tracked.is_firing() && tracked.streak.is_some() {
                tracked.alert.latest.reason.insert_str(0, "clearing: ");
            }
            changes.push(Change::Advanced(tracked.clone()));
        }
    }

    /// Ends alerts at once, whatever their holds.
    pub fn close(&mut self, which: impl Fn(&Alert) -> bool, why: Resolution, now: Millis, changes: &mut Vec<Change>) {
        changes.extend(self.0.extract_if(.., |tracked| which(&tracked.alert)).map(|tracked| tracked.end(why, now)));
    }
}

impl Tracked {
    fn pending(duty: &Duty, Subject { cluster, group, topic, tick: Tick { at: now, .. } }: Subject<'_>) -> Self {
        let names = [Some(cluster), Some(&duty.rule.name), group, topic].map(|name| name.map_or("", |name| &**name));
        let alert = Alert {
            id: stable_id(names.into_iter().chain([now.to_string().as_str()])),
            rule: duty.rule.name.clone(),
            severity: duty.rule.severity,
            state: AlertState::Pending,
            cluster: cluster.clone(),
            group: group.cloned(),
            topic: topic.cloned(),
            team: duty.team.clone(),
            runbook: duty.runbook.clone(),
            receivers: duty.receivers.clone(),
            silenced: false,
            pending_since: now,
            fired_at: None,
            resolved_at: None,
            resolution: None,
            latest: Finding::default(),
            trigger: None,
        };
        Self { alert, streak: None }
    }

    pub fn is_firing(&self) -> bool {
        self.alert.state == AlertState::Firing
    }

    fn is_of(&self, duty: &Duty, topic: Option<&Name>) -> bool {
        self.alert.rule == duty.rule.name && self.alert.topic.as_ref() == topic
    }

    /// Counts this poll towards the hold.
    fn outlasts(&mut self, hold: Hold, tick: Tick) -> bool {
        let streak = self.streak.get_or_insert(Streak { last: tick.at, polls: 0, watched: 0 });
        if tick.follows == Some(streak.last) {
            streak.watched += tick.at - streak.last;
        }
        (streak.last, streak.polls) = (tick.at, streak.polls.saturating_add(1));
        match hold {
            Hold::Span(span) => streak.watched >= span,
            Hold::Polls(polls) => streak.polls >= polls,
        }
    }

    /// Severity and team stay as they are from here on: Alertmanager knows an alert by them.
    fn fire(&mut self, duty: &Duty) {
        let alert = &mut self.alert;
        (alert.state, alert.fired_at) = (AlertState::Firing, Some(alert.latest.as_of));
        (alert.severity, alert.team, alert.runbook) = (duty.rule.severity, duty.team.clone(), duty.runbook.clone());
        alert.trigger = Some(alert.latest.clone());
        self.streak = None;
    }

    pub fn end(self, why: Resolution, now: Millis) -> Change {
        let mut alert = self.alert;
        if alert.state == AlertState::Firing {
            (alert.state, alert.resolved_at, alert.resolution) = (AlertState::Resolved, Some(now), Some(why));
        }
        if why != Resolution::Recovered {
            alert.latest = Finding { as_of: now, reason: why.label().to_owned(), ..Finding::default() };
        }
        Change::Ended(alert)
    }
}
