//! Finds the groups that no rule covers. Such a group fires no alert, whatever happens to it.

use std::collections::HashMap;
use std::sync::Arc;

use tidemark_types::Name;
use tidemark_types::formatting::format_count;

use super::Policy;
use super::policy::{TeamRules, selects};

/// How many uncovered groups a message names.
const EXAMPLES: usize = 3;

/// Matches the groups of one cluster to the rules of one policy. It remembers the result for each group, so a pattern
/// runs again only for a group that is new or reads other topics.
pub struct Coverage {
    cluster: Name,
    policy: Arc<Policy>,
    /// One entry for each team, then a last entry for the groups that have no team.
    by_team: Vec<TeamRules>,
    known: HashMap<Name, KnownGroup>,
}

struct KnownGroup {
    topics: Vec<Name>,
    team: Option<Name>,
    is_covered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UncoveredGroup {
    pub name: Name,
    pub team: Option<Name>,
}

impl Coverage {
    pub fn new(cluster: Name, policy: Arc<Policy>) -> Self {
        let teams = policy.teams.iter().map(Some).chain([None]);
        let by_team = teams.map(|team| policy.team_rules(&cluster, team)).collect();
        Self { cluster, policy, by_team, known: HashMap::new() }
    }

    pub fn is_for(&self, policy: &Arc<Policy>) -> bool {
        Arc::ptr_eq(&self.policy, policy)
    }

    /// Takes every group of the cluster, with its topics. Any other group is forgotten.
    pub fn find_uncovered<'a>(&mut self, groups: impl Iterator<Item = (&'a Name, &'a [Name])>) -> Vec<UncoveredGroup> {
        let mut earlier = std::mem::take(&mut self.known);
        let mut uncovered = Vec::new();
        for (name, topics) in groups {
            let unchanged = earlier.remove(name).filter(|known| known.topics == topics);
            let known = unchanged.unwrap_or_else(|| self.match_group(name, topics));
            if !known.is_covered {
                uncovered.push(UncoveredGroup { name: name.clone(), team: known.team.clone() });
            }
            self.known.insert(name.clone(), known);
        }
        uncovered
    }

    /// Whether a rule with this name applies to the group. The result is not remembered.
    pub(super) fn rule_applies(&self, rule: &str, group: &str, topics: &[Name]) -> bool {
        let rules = &self.by_team[self.team_index(group)].rules;
        rules.iter().any(|bound| *bound.rule.name == *rule && selects(&bound.rule, group, topics))
    }

    fn team_index(&self, group: &str) -> usize {
        self.policy.team_index(&self.cluster, group).unwrap_or(self.policy.teams.len())
    }

    fn match_group(&self, group: &str, topics: &[Name]) -> KnownGroup {
        let index = self.team_index(group);
        KnownGroup {
            topics: topics.to_vec(),
            team: self.policy.teams.get(index).map(|team| team.team.name.clone()),
            is_covered: self.by_team[index].rules.iter().any(|bound| selects(&bound.rule, group, topics)),
        }
    }
}

/// A sentence without its full stop, for the log and for `tidemark check`.
pub fn describe_uncovered(groups: &[UncoveredGroup]) -> String {
    if groups.is_empty() {
        return "every group is covered by a rule".to_owned();
    }
    let names = Vec::from_iter(groups.iter().take(EXAMPLES).map(|group| format!("`{}`", group.name))).join(", ");
    format!(
        "{} {} covered by no rule{} {names}; add a rule, or set `keep_default = true` under [alerts]",
        format_count(groups.len(), "group"),
        if groups.len() == 1 { "is" } else { "are" },
        if groups.len() > EXAMPLES { ", such as" } else { ":" },
    )
}

#[cfg(test)]
mod tests {
    use super::super::AlertRule;
    use super::super::policy::tests::{rule, team};
    use super::*;
    use crate::Filter;

    fn find(coverage: &mut Coverage, groups: &[(&str, &str)]) -> Vec<UncoveredGroup> {
        let groups = Vec::from_iter(groups.iter().map(|(name, topic)| (Name::from(*name), [Name::from(*topic)])));
        coverage.find_uncovered(groups.iter().map(|(name, topics)| (name, &topics[..])))
    }

    #[test]
    fn a_teams_narrow_rule_leaves_only_its_other_groups_uncovered() {
        let rules = vec![rule("slow", Some("pay"), &["eu$"])];
        let policy = Policy { teams: vec![team("pay", "^billing")], rules, ..Policy::default() };
        let mut coverage = Coverage::new("prod".into(), Arc::new(policy));
        let uncovered = find(&mut coverage, &[("billing-eu", "t"), ("billing-us", "t"), ("web", "t")]);
        assert_eq!(uncovered, [UncoveredGroup { name: "billing-us".into(), team: Some("pay".into()) }]);
        assert!(describe_uncovered(&uncovered).starts_with("1 group is covered by no rule: `billing-us`;"));
    }

    #[test]
    fn a_group_is_matched_again_when_its_topics_change() {
        let topics = Some(Filter { include: vec!["^orders".parse().unwrap()], exclude: Vec::new() });
        let rules = vec![Arc::new(AlertRule { name: "orders".into(), topics, ..AlertRule::default() })];
        let mut coverage = Coverage::new("prod".into(), Arc::new(Policy { rules, ..Policy::default() }));
        assert_eq!(find(&mut coverage, &[("web", "clicks"), ("old", "clicks")]).len(), 2);
        assert!(find(&mut coverage, &[("web", "orders")]).is_empty());
        assert_eq!(coverage.known.len(), 1);
    }
}
