//! The state machine of an alert: pending, then firing, then resolved.
//!
//! Invariant: an unknown result fires nothing and resolves nothing.

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertEvidence, AlertPhase, Millis, Name, Resolution};

use super::policy::BoundRule;
use super::rule::{Hold, RuleResult};
use super::stable_id;

/// An alert that is pending or firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveAlert {
    pub alert: Alert,
    /// The run of polls that count towards the alert's next state.
    streak: Option<Streak>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Streak {
    last: Millis,
    polls: u32,
    /// How long the run has lasted, without the gaps in polling.
    watched: Millis,
}

/// The time of a poll, and of the previous poll unless there was a gap between the two.
#[derive(Clone, Copy, Debug)]
pub struct PollTime {
    pub at: Millis,
    pub previous_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlertChange {
    Advanced(ActiveAlert),
    /// The alert's state is still `pending` if it never fired.
    Ended(Alert),
}

/// What an alert is about, and the poll at which it is evaluated.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub cluster: &'a Name,
    pub group: Option<&'a Name>,
    pub topic: Option<&'a Name>,
    pub poll: PollTime,
}

/// The pending and firing alerts of one group or one cluster.
#[derive(Debug, Default)]
pub struct AlertTracker(pub Vec<ActiveAlert>);

impl AlertTracker {
    /// Evaluates one rule for one subject. The argument of `evaluate` and `describe` is whether the alert is firing.
    #[inline]
    pub fn observe(
        &mut self,
        bound: &BoundRule,
        subject: Subject<'_>,
        evaluate: impl FnOnce(bool) -> RuleResult,
        describe: impl FnOnce(bool) -> AlertEvidence,
        changes: &mut Vec<AlertChange>,
    ) {
        let existing = self.0.iter().position(|active| active.belongs_to(bound, subject.topic));
        let firing = existing.is_some_and(|index| self.0[index].is_firing());
        let result = evaluate(firing);
        if existing.is_some() || result == RuleResult::Met {
            let evidence = describe(firing);
            let index = existing.unwrap_or_else(|| {
                self.0.push(ActiveAlert::pending(bound, subject));
                self.0.len() - 1
            });
            self.0[index].alert.latest = evidence;
            self.advance(index, bound, result, subject.poll, changes);
        }
    }

    fn advance(
        &mut self,
        index: usize,
        bound: &BoundRule,
        result: RuleResult,
        poll: PollTime,
        changes: &mut Vec<AlertChange>,
    ) {
        let active = &mut self.0[index];
        let before = (active.alert.state, active.streak);
        active.alert.receivers = bound.receivers.clone();
        let has_ended = match (active.is_firing(), result) {
            (false, RuleResult::Unmet) => true,
            (false, RuleResult::Unknown) => false,
            (false, RuleResult::Met) => {
                if active.count_towards_hold(bound.rule.holds.fire, poll) {
                    active.fire(bound);
                }
                false
            }
            (true, RuleResult::Unmet) => active.count_towards_hold(bound.rule.holds.clear, poll),
            (true, RuleResult::Met | RuleResult::Unknown) => {
                active.streak = None;
                false
            }
        };
        if has_ended {
            changes.push(self.0.remove(index).end(Resolution::Recovered, poll.at));
        } else if before != (active.alert.state, active.streak) {
            if active.is_firing() && active.streak.is_some() {
                active.alert.latest.reason.insert_str(0, "clearing: ");
            }
            changes.push(AlertChange::Advanced(active.clone()));
        }
    }

    /// Ends the matching alerts immediately, without waiting for their holds.
    pub fn close(
        &mut self,
        should_close: impl Fn(&Alert) -> bool,
        resolution: Resolution,
        now: Millis,
        changes: &mut Vec<AlertChange>,
    ) {
        changes.extend(
            self.0.extract_if(.., |active| should_close(&active.alert)).map(|active| active.end(resolution, now)),
        );
    }
}

impl ActiveAlert {
    fn pending(
        bound: &BoundRule,
        Subject { cluster, group, topic, poll: PollTime { at: now, .. } }: Subject<'_>,
    ) -> Self {
        let names = [Some(cluster), Some(&bound.rule.name), group, topic].map(|name| name.map_or("", |name| &**name));
        let alert = Alert {
            id: stable_id(names.into_iter().chain([now.to_string().as_str()])),
            rule: bound.rule.name.clone(),
            severity: bound.rule.severity,
            state: AlertPhase::Pending,
            cluster: cluster.clone(),
            group: group.cloned(),
            topic: topic.cloned(),
            team: bound.team.clone(),
            runbook: bound.runbook.clone(),
            receivers: bound.receivers.clone(),
            silenced: false,
            pending_since: now,
            fired_at: None,
            resolved_at: None,
            resolution: None,
            latest: AlertEvidence::default(),
            trigger: None,
        };
        Self { alert, streak: None }
    }

    pub fn is_firing(&self) -> bool {
        self.alert.state == AlertPhase::Firing
    }

    fn belongs_to(&self, bound: &BoundRule, topic: Option<&Name>) -> bool {
        self.alert.rule == bound.rule.name && self.alert.topic.as_ref() == topic
    }

    /// Counts this poll towards the hold, and returns whether the hold is complete.
    fn count_towards_hold(&mut self, hold: Hold, poll: PollTime) -> bool {
        let streak = self.streak.get_or_insert(Streak { last: poll.at, polls: 0, watched: 0 });
        if poll.previous_at == Some(streak.last) {
            streak.watched += poll.at - streak.last;
        }
        streak.last = poll.at;
        streak.polls = streak.polls.saturating_add(1);
        match hold {
            Hold::Span(span) => streak.watched >= span,
            Hold::Polls(polls) => streak.polls >= polls,
        }
    }

    /// The severity and the team never change after this, because Alertmanager identifies an alert by its labels.
    fn fire(&mut self, bound: &BoundRule) {
        let alert = &mut self.alert;
        alert.state = AlertPhase::Firing;
        alert.fired_at = Some(alert.latest.as_of);
        alert.severity = bound.rule.severity;
        alert.team = bound.team.clone();
        alert.runbook = bound.runbook.clone();
        alert.trigger = Some(alert.latest.clone());
        self.streak = None;
    }

    pub fn end(self, resolution: Resolution, now: Millis) -> AlertChange {
        let mut alert = self.alert;
        if alert.state == AlertPhase::Firing {
            alert.state = AlertPhase::Resolved;
            alert.resolved_at = Some(now);
            alert.resolution = Some(resolution);
        }
        if resolution != Resolution::Recovered {
            alert.latest =
                AlertEvidence { as_of: now, reason: resolution.label().to_owned(), ..AlertEvidence::default() };
        }
        AlertChange::Ended(alert)
    }
}
