//! Teams and rules: which rules apply to a group, and where its alerts go.

use std::sync::Arc;

use tidemark_types::{Millis, Name, RuleBrief, Severity, Team};

use super::{AlertRule, Holds};
use crate::Pattern;

pub const GROUP_VANISHED: &str = "group-vanished";
pub const CLUSTER_STALE: &str = "cluster-stale";
pub const STORE_FAILING: &str = "store-failing";
pub const BROKER_DOWN: &str = "broker-down";
/// They are always on, and no written rule may take their names.
pub const BUILT_IN_RULES: [&str; 4] = [GROUP_VANISHED, CLUSTER_STALE, STORE_FAILING, BROKER_DOWN];

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// A group belongs to the first that matches.
    pub teams: Vec<TeamPolicy>,
    pub rules: Vec<Arc<AlertRule>>,
    /// Groups that no rule applies to are left alone, rather than given the default.
    pub without_default: bool,
    /// For groups whose rule and team name none.
    pub default_receivers: Vec<Name>,
    /// For the alerts about a cluster and about Tidemark itself.
    pub health_receivers: Vec<Name>,
    /// For the default rule, the built-in alerts, and a rule that gives none.
    pub usual_holds: Holds,
    pub remind_every: Option<Millis>,
}

#[derive(Clone, Debug)]
pub struct TeamPolicy {
    pub team: Team,
    pub groups: Vec<Pattern>,
    /// Empty means all.
    pub clusters: Vec<Name>,
    pub receivers: Vec<Name>,
}

/// A rule as it applies to one team.
#[derive(Debug)]
pub struct Duty {
    pub rule: Arc<AlertRule>,
    pub team: Option<Name>,
    pub receivers: Arc<[Name]>,
    pub runbook: Option<Name>,
}

/// What applies to the groups of one team, or of none.
#[derive(Debug)]
pub struct Roster {
    pub duties: Vec<Arc<Duty>>,
    pub vanishing: Arc<Duty>,
}

impl Policy {
    /// For trying rules out.
    pub fn with_only(&self, rules: Vec<AlertRule>) -> Self {
        Self { rules: rules.into_iter().map(Arc::new).collect(), without_default: true, ..self.clone() }
    }

    pub fn has_rule(&self, name: &str) -> bool {
        BUILT_IN_RULES.contains(&name) || self.briefs().iter().any(|rule| *rule.name == *name)
    }

    /// The teams of one cluster, as judging wants them.
    pub fn teams_in(&self, cluster: &str) -> Vec<(Name, Vec<Pattern>)> {
        let present = self.teams.iter().filter(|team| is_among(cluster, &team.clusters));
        present.map(|team| (team.team.name.clone(), team.groups.clone())).collect()
    }

    pub(super) fn team_of(&self, cluster: &str, group: &str) -> Option<usize> {
        self.teams.iter().position(|team| {
            is_among(cluster, &team.clusters) && team.groups.iter().any(|pattern| pattern.matches(group))
        })
    }

    /// A team's own rule hides a general one of its name, and any written rule hides the default.
    pub(super) fn roster(&self, cluster: &str, team: Option<&TeamPolicy>) -> Roster {
        let is_own = |rule: &AlertRule| team.is_some_and(|team| rule.team.as_ref() == Some(&team.team.name));
        let is_hidden = |rule: &AlertRule| self.rules.iter().any(|other| is_own(other) && other.name == rule.name);
        let applies = |rule: &&Arc<AlertRule>| is_own(rule) || (rule.team.is_none() && !is_hidden(rule));
        let mut rules: Vec<_> = self.rules.iter().filter(applies).cloned().collect();
        if rules.is_empty() && !self.without_default {
            rules.push(Arc::new(AlertRule::by_default(self.usual_holds)));
        }
        rules.retain(|rule| is_among(cluster, &rule.clusters));
        Roster {
            duties: rules.into_iter().map(|rule| self.duty(rule, team)).collect(),
            vanishing: self.duty(self.built_in(GROUP_VANISHED, Severity::Warning), team),
        }
    }

    fn duty(&self, rule: Arc<AlertRule>, team: Option<&TeamPolicy>) -> Arc<Duty> {
        let of_team = team.map(|team| &team.receivers).filter(|receivers| !receivers.is_empty());
        Arc::new(Duty {
            team: team.map(|team| team.team.name.clone()),
            receivers: rule.receivers.as_ref().or(of_team).unwrap_or(&self.default_receivers).as_slice().into(),
            runbook: rule.runbook.clone().or_else(|| Some(team?.team.runbook.as_deref()?.into())),
            rule,
        })
    }

    fn built_in(&self, name: &str, severity: Severity) -> Arc<AlertRule> {
        Arc::new(AlertRule { name: name.into(), severity, holds: self.usual_holds, ..AlertRule::default() })
    }

    pub(super) fn health_duty(&self, name: &str, severity: Severity) -> Duty {
        let receivers = self.health_receivers.as_slice().into();
        Duty { rule: self.built_in(name, severity), team: None, receivers, runbook: None }
    }

    /// Every rule that may apply to some group.
    pub fn briefs(&self) -> Vec<RuleBrief> {
        let default = (!self.without_default && self.rules.iter().all(|rule| rule.team.is_some()))
            .then(|| Arc::new(AlertRule::by_default(self.usual_holds)));
        let briefs = default.iter().chain(&self.rules).map(|rule| {
            let team = self.teams.iter().find(|team| rule.team.as_ref() == Some(&team.team.name));
            let varies =
                team.is_none() && rule.receivers.is_none() && self.teams.iter().any(|t| !t.receivers.is_empty());
            let brief = self.duty(rule.clone(), team).brief();
            RuleBrief { receivers: brief.receivers.filter(|_| !varies), ..brief }
        });
        briefs.collect()
    }

    /// The rules that apply to one group, and who is told.
    pub fn briefs_for(&self, cluster: &str, group: &str, topics: &[Name]) -> Vec<RuleBrief> {
        let team = self.team_of(cluster, group).map(|index| &self.teams[index]);
        let applies = |rule: &AlertRule| {
            rule.groups.allows(group)
                && rule.topics.as_ref().is_none_or(|filter| topics.iter().any(|topic| filter.allows(topic)))
        };
        self.roster(cluster, team).duties.iter().filter(|duty| applies(&duty.rule)).map(|duty| duty.brief()).collect()
    }
}

/// A list that names no cluster stands for all.
fn is_among(cluster: &str, clusters: &[Name]) -> bool {
    clusters.is_empty() || clusters.iter().any(|name| **name == *cluster)
}

impl Duty {
    fn brief(&self) -> RuleBrief {
        RuleBrief {
            name: self.rule.name.clone(),
            team: self.rule.team.clone(),
            severity: self.rule.severity,
            condition: self.rule.in_words(),
            receivers: Some(self.receivers.clone()),
        }
    }
}
