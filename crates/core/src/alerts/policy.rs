//! The alerting policy: which rules apply to a group, and which receivers get its alerts.

use std::sync::Arc;

use tidemark_types::{Millis, Name, RuleSummary, Severity, Team};

use super::{AlertRule, Holds};
use crate::Pattern;

pub const GROUP_VANISHED: &str = "group-vanished";
pub const CLUSTER_STALE: &str = "cluster-stale";
pub const STORE_FAILING: &str = "store-failing";
pub const BROKER_DOWN: &str = "broker-down";
pub const RECEIVER_FAILING: &str = "receiver-failing";
/// These rules are always on. A rule in the settings may not use one of their names.
pub const BUILT_IN_RULES: [&str; 4] = [GROUP_VANISHED, CLUSTER_STALE, STORE_FAILING, BROKER_DOWN];

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// A group belongs to the first team that matches.
    pub teams: Vec<TeamPolicy>,
    pub rules: Vec<Arc<AlertRule>>,
    /// If set, a group that no rule applies to does not get the default rule.
    pub without_default: bool,
    /// The receivers for an alert whose rule and team name no receivers.
    pub default_receivers: Vec<Name>,
    /// The receivers for alerts about a cluster and about Tidemark itself.
    pub health_receivers: Vec<Name>,
    /// The holds of the default rule, of the built-in rules, and of a rule that sets none.
    pub default_holds: Holds,
    pub remind_every: Option<Millis>,
}

#[derive(Clone, Debug)]
pub struct TeamPolicy {
    pub team: Team,
    pub groups: Vec<Pattern>,
    /// Empty means all clusters.
    pub clusters: Vec<Name>,
    pub receivers: Vec<Name>,
}

/// A rule with the team, the receivers and the runbook that it has for the groups of one team.
#[derive(Debug)]
pub struct BoundRule {
    pub rule: Arc<AlertRule>,
    pub team: Option<Name>,
    pub receivers: Arc<[Name]>,
    pub runbook: Option<Name>,
}

/// The rules for the groups of one team, or for the groups that have no team.
#[derive(Debug)]
pub struct TeamRules {
    pub rules: Vec<Arc<BoundRule>>,
    /// The built-in rule `group-vanished`.
    pub vanished_rule: Arc<BoundRule>,
}

impl Policy {
    /// This policy with only the given rules, for a backtest.
    pub fn with_only_rules(&self, rules: Vec<AlertRule>) -> Self {
        Self { rules: rules.into_iter().map(Arc::new).collect(), without_default: true, ..self.clone() }
    }

    pub fn has_rule(&self, name: &str) -> bool {
        BUILT_IN_RULES.contains(&name) || self.rule_summaries().iter().any(|rule| *rule.name == *name)
    }

    /// The name and the group patterns of each team in a cluster, in the form that the judge takes.
    pub fn team_patterns(&self, cluster: &str) -> Vec<(Name, Vec<Pattern>)> {
        let present = self.teams.iter().filter(|team| includes_cluster(cluster, &team.clusters));
        present.map(|team| (team.team.name.clone(), team.groups.clone())).collect()
    }

    pub(super) fn team_index(&self, cluster: &str, group: &str) -> Option<usize> {
        self.teams.iter().position(|team| {
            includes_cluster(cluster, &team.clusters) && team.groups.iter().any(|pattern| pattern.matches(group))
        })
    }

    /// A team's own rule overrides a general rule with the same name. Any rule in the settings replaces the default
    /// rule.
    pub(super) fn team_rules(&self, cluster: &str, team: Option<&TeamPolicy>) -> TeamRules {
        let is_own = |rule: &AlertRule| team.is_some_and(|team| rule.team.as_ref() == Some(&team.team.name));
        let is_overridden = |rule: &AlertRule| self.rules.iter().any(|other| is_own(other) && other.name == rule.name);
        let applies = |rule: &&Arc<AlertRule>| is_own(rule) || (rule.team.is_none() && !is_overridden(rule));
        let mut rules: Vec<_> = self.rules.iter().filter(applies).cloned().collect();
        if rules.is_empty() && !self.without_default {
            rules.push(Arc::new(AlertRule::default_rule(self.default_holds)));
        }
        rules.retain(|rule| includes_cluster(cluster, &rule.clusters));
        TeamRules {
            rules: rules.into_iter().map(|rule| self.bind(rule, team)).collect(),
            vanished_rule: self.bind(self.built_in(GROUP_VANISHED, Severity::Warning), team),
        }
    }

    fn bind(&self, rule: Arc<AlertRule>, team: Option<&TeamPolicy>) -> Arc<BoundRule> {
        let team_receivers = team.map(|team| &team.receivers).filter(|receivers| !receivers.is_empty());
        Arc::new(BoundRule {
            team: team.map(|team| team.team.name.clone()),
            receivers: rule.receivers.as_ref().or(team_receivers).unwrap_or(&self.default_receivers).as_slice().into(),
            runbook: rule.runbook.clone().or_else(|| Some(team?.team.runbook.as_deref()?.into())),
            rule,
        })
    }

    fn built_in(&self, name: &str, severity: Severity) -> Arc<AlertRule> {
        Arc::new(AlertRule { name: name.into(), severity, holds: self.default_holds, ..AlertRule::default() })
    }

    pub(super) fn health_rule(&self, name: &str, severity: Severity) -> BoundRule {
        let receivers = self.health_receivers.as_slice().into();
        BoundRule { rule: self.built_in(name, severity), team: None, receivers, runbook: None }
    }

    /// Every rule that may apply to some group.
    pub fn rule_summaries(&self) -> Vec<RuleSummary> {
        let default = (!self.without_default && self.rules.iter().all(|rule| rule.team.is_some()))
            .then(|| Arc::new(AlertRule::default_rule(self.default_holds)));
        let summaries = default.iter().chain(&self.rules).map(|rule| {
            let team = self.teams.iter().find(|team| rule.team.as_ref() == Some(&team.team.name));
            let depends_on_team =
                team.is_none() && rule.receivers.is_none() && self.teams.iter().any(|team| !team.receivers.is_empty());
            let summary = self.bind(rule.clone(), team).summary();
            RuleSummary { receivers: summary.receivers.filter(|_| !depends_on_team), ..summary }
        });
        summaries.collect()
    }

    /// The rules that apply to one group, with their receivers.
    pub fn rule_summaries_for_group(&self, cluster: &str, group: &str, topics: &[Name]) -> Vec<RuleSummary> {
        let team = self.team_index(cluster, group).map(|index| &self.teams[index]);
        let applies = |rule: &AlertRule| {
            rule.groups.allows(group)
                && rule.topics.as_ref().is_none_or(|filter| topics.iter().any(|topic| filter.allows(topic)))
        };
        self.team_rules(cluster, team)
            .rules
            .iter()
            .filter(|bound| applies(&bound.rule))
            .map(|bound| bound.summary())
            .collect()
    }
}

/// An empty list means all clusters.
fn includes_cluster(cluster: &str, clusters: &[Name]) -> bool {
    clusters.is_empty() || clusters.iter().any(|name| **name == *cluster)
}

impl BoundRule {
    fn summary(&self) -> RuleSummary {
        RuleSummary {
            name: self.rule.name.clone(),
            team: self.rule.team.clone(),
            severity: self.rule.severity,
            condition: self.rule.describe(),
            receivers: Some(self.receivers.clone()),
        }
    }
}
