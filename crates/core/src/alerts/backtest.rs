//! Runs alert rules over stored polls. History is stored by group, so a batch of polls is replayed one group at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tidemark_types::{Alert, Backtest, Millis, Name};

use super::evaluator::ClusterRules;
use super::group::GroupEvaluator;
use super::{AlertChange, GroupSample, Policy, PollTime};

const MAX_ALERTS: usize = 1_000;

/// One group's samples over a batch of polls.
pub trait GroupSamples {
    /// The group at the next poll, or `None` if it did not exist then.
    fn next_sample(&mut self) -> Option<GroupSample<'_>>;
}

pub struct BacktestRun {
    rules: ClusterRules,
    groups: BTreeMap<Name, GroupEvaluator>,
    /// The polls of the current batch. `None` for a poll that is outside the period or was already evaluated.
    batch: Vec<Option<PollTime>>,
    evaluated_until: Millis,
    to: Millis,
    groups_in_batch: BTreeSet<Name>,
    result: Backtest,
}

impl BacktestRun {
    pub fn new(cluster: Name, policy: Arc<Policy>, from: Millis, to: Millis) -> Self {
        Self {
            rules: ClusterRules::new(cluster, policy),
            groups: BTreeMap::new(),
            batch: Vec::new(),
            evaluated_until: from - 1,
            to,
            groups_in_batch: BTreeSet::new(),
            result: Backtest::default(),
        }
    }

    /// Starts a batch. Returns whether any of its polls needs to be evaluated.
    pub fn begin_batch(&mut self, polls: impl Iterator<Item = PollTime>) -> bool {
        self.batch = polls.map(|poll| (poll.at > self.evaluated_until && poll.at <= self.to).then_some(poll)).collect();
        self.evaluated_until = self.batch.iter().flatten().map(|poll| poll.at).max().unwrap_or(self.evaluated_until);
        self.result.polls += self.batch.iter().flatten().count() as u32;
        self.batch.iter().any(Option::is_some)
    }

    /// Records that the batch has this group. Returns `None` if no rule applies to the group, or else whether its
    /// samples must include topics.
    pub fn add_group(&mut self, group: &Name) -> Option<bool> {
        let evaluator = self.groups.entry(group.clone()).or_insert_with(|| self.rules.new_group_evaluator(group));
        self.groups_in_batch.insert(group.clone());
        evaluator.has_rules().then(|| evaluator.has_topic_rules())
    }

    pub fn evaluate_group(&mut self, group: &Name, samples: &mut impl GroupSamples) {
        let Some(evaluator) = self.groups.get_mut(group) else { return };
        let mut changes = Vec::new();
        for poll in &self.batch {
            let sample = samples.next_sample();
            poll.iter().for_each(|poll| evaluator.observe(*poll, sample, &mut changes));
        }
        self.record_ended(changes);
    }

    /// Ends the batch. A group that was not in the batch is evaluated as absent.
    pub fn end_batch(&mut self) {
        let present = std::mem::take(&mut self.groups_in_batch);
        let mut changes = Vec::new();
        for (_, evaluator) in
            self.groups.iter_mut().filter(|(name, evaluator)| !evaluator.is_idle() && !present.contains(*name))
        {
            self.batch.iter().flatten().for_each(|poll| evaluator.observe(*poll, None, &mut changes));
        }
        self.record_ended(changes);
    }

    fn record_ended(&mut self, changes: Vec<AlertChange>) {
        let ended = changes.into_iter().filter_map(|change| match change {
            AlertChange::Ended(alert) => Some(alert),
            AlertChange::Advanced(_) => None,
        });
        add_fired(&mut self.result, ended);
    }

    /// Adds this cluster's result to `all`, the result of all clusters.
    pub fn finish(mut self, all: &mut Backtest) {
        let open = self.groups.values().flat_map(|evaluator| &evaluator.tracker.0).map(|active| active.alert.clone());
        add_fired(&mut self.result, open);
        all.groups += self.groups.values().filter(|evaluator| evaluator.has_rules()).count() as u32;
        all.polls += self.result.polls;
        all.total += self.result.total;
        all.alerts.append(&mut self.result.alerts);
        keep_earliest(&mut all.alerts);
    }
}

fn add_fired(result: &mut Backtest, alerts: impl Iterator<Item = Alert>) {
    for alert in alerts.filter(|alert| alert.fired_at.is_some()) {
        result.total += 1;
        result.alerts.push(alert);
        if result.alerts.len() >= 2 * MAX_ALERTS {
            keep_earliest(&mut result.alerts);
        }
    }
}

fn keep_earliest(alerts: &mut Vec<Alert>) {
    alerts
        .sort_by(|left, right| (left.fired_at, &left.group, &left.id).cmp(&(right.fired_at, &right.group, &right.id)));
    alerts.truncate(MAX_ALERTS);
}
