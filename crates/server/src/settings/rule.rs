//! A `[[rule]]` table.

use std::str::FromStr;

use serde::Deserialize;
use tidemark_core::alerts::{AlertRule, BUILT_IN_RULES, Condition, Hold, Holds};
use tidemark_core::{Filter, Pattern};
use tidemark_types::{Severity, Status};

use super::file::Names;
use super::source::{Text, all, given};
use super::values::{Span, WebAddress};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub team: Option<String>,
    severity: Severity,
    pub clusters: Names,
    groups: Vec<Text<Pattern>>,
    exclude_groups: Vec<Text<Pattern>>,
    topics: Vec<Text<Pattern>>,
    exclude_topics: Vec<Text<Pattern>>,
    status: Vec<Status>,
    lag_above: Option<u64>,
    unless_draining: bool,
    time_lag_above: Option<Text<Span>>,
    data_loss_within: Option<Text<Span>>,
    members_below: Option<u32>,
    members_above: Option<u32>,
    all: bool,
    skip_dead: bool,
    fire_after: Option<Text<HoldText>>,
    clear_after: Option<Text<HoldText>>,
    pub receivers: Option<Names>,
    runbook: Option<Text<WebAddress>>,
}

/// `3 polls`, or a duration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HoldText(pub Hold);

impl FromStr for HoldText {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hold = match text.trim().trim_end_matches('s').strip_suffix("poll") {
            Some(number) => number.trim().parse().ok().filter(|polls| *polls > 0).map(Hold::Polls),
            None if ["0", "0s"].contains(&text.trim()) => Some(Hold::Polls(1)),
            None => text.parse().ok().map(|Span(span)| Hold::Span(span)),
        };
        hold.map(Self).ok_or_else(|| {
            format!("`{text}` is not a hold; write a count or a duration, such as \"3 polls\" or \"5m\"")
        })
    }
}

pub fn holds(fire: &Option<Text<HoldText>>, clear: &Option<Text<HoldText>>, otherwise: Holds) -> Holds {
    Holds {
        fire: given(fire).map_or(otherwise.fire, |hold| hold.0),
        clear: given(clear).map_or(otherwise.clear, |hold| hold.0),
    }
}

impl Rule {
    /// Its team, clusters and receivers are left for the caller, who knows their names.
    pub fn build(&self, usual_holds: Holds) -> Result<AlertRule, String> {
        let filter = |include, exclude| Filter { include: all(include), exclude: all(exclude) };
        let names_topics = !(self.topics.is_empty() && self.exclude_topics.is_empty());
        Ok(AlertRule {
            name: self.checked_name()?.into(),
            team: None,
            severity: self.severity,
            clusters: Vec::new(),
            groups: filter(&self.groups, &self.exclude_groups),
            topics: names_topics.then(|| filter(&self.topics, &self.exclude_topics)),
            conditions: self.conditions()?,
            all: self.all,
            skip_dead: self.skip_dead,
            holds: holds(&self.fire_after, &self.clear_after, usual_holds),
            receivers: None,
            runbook: given(&self.runbook).map(|address| address.0.into()),
        })
    }

    fn checked_name(&self) -> Result<&str, String> {
        match self.name.as_str() {
            name if name.trim().is_empty() => Err("a rule needs a `name`".to_owned()),
            name if BUILT_IN_RULES.contains(&name) => Err(format!("`{name}` is the name of a built-in alert")),
            name => Ok(name),
        }
    }

    fn conditions(&self) -> Result<Vec<Condition>, String> {
        let lag = if self.unless_draining { Condition::StandingLagAbove } else { Condition::LagAbove };
        let conditions = [
            (!self.status.is_empty()).then(|| Condition::Status(self.status.clone())),
            self.lag_above.map(|limit| lag(limit.try_into().unwrap_or(i64::MAX))),
            given(&self.time_lag_above).map(|span| Condition::TimeLagAbove(span.0)),
            given(&self.data_loss_within).map(|span| Condition::DataLossWithin(span.0)),
            self.members_below.map(Condition::MembersBelow),
            self.members_above.map(Condition::MembersAbove),
        ];
        let conditions: Vec<_> = conditions.into_iter().flatten().collect();
        let complaint = match () {
            () if conditions.is_empty() => {
                "has no condition; give `status`, `lag_above`, `time_lag_above`, `data_loss_within`, `members_below` or `members_above`"
            }
            () if self.unless_draining && self.lag_above.is_none() => "has `unless_draining` without `lag_above`",
            () if self.status.contains(&Status::Abandoned) => "names the status `abandoned`, which never alerts",
            () => return Ok(conditions),
        };
        Err(format!("rule `{}` {complaint}", self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds() {
        let good = [
            ("3 polls", Hold::Polls(3)),
            ("1 poll", Hold::Polls(1)),
            ("0s", Hold::Polls(1)),
            ("90s", Hold::Span(90_000)),
        ];
        for (text, hold) in good {
            assert_eq!(text.parse(), Ok(HoldText(hold)));
        }
        assert!(["3", "0 polls", "-1 polls", "polls", ""].iter().all(|text| text.parse::<HoldText>().is_err()));
    }
}
