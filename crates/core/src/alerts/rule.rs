//! A rule: whom it is about, and when it is met.

use tidemark_types::words::{count, duration, exact};
use tidemark_types::{HOUR, Millis, Name, Severity, Status};

use super::Vitals;
use crate::Filter;

#[derive(Clone, Debug, Default)]
pub struct AlertRule {
    pub name: Name,
    /// Limits it to that team's groups.
    pub team: Option<Name>,
    pub severity: Severity,
    /// With none, it is for all.
    pub clusters: Vec<Name>,
    pub groups: Filter,
    /// With these it judges each matching topic of a group apart.
    pub topics: Option<Filter>,
    pub conditions: Vec<Condition>,
    /// Every condition must hold, rather than any.
    pub all: bool,
    /// It does not fire for a dormant group, nor for the status of one that was dead when first seen.
    pub skip_dead: bool,
    pub holds: Holds,
    pub receivers: Option<Vec<Name>>,
    pub runbook: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Status(Vec<Status>),
    LagAbove(i64),
    /// Once firing, it holds until the lag is down, since a reader that limps would clear and fire by turns.
    StandingLagAbove(i64),
    TimeLagAbove(Millis),
    DataLossWithin(Millis),
    MembersBelow(u32),
    MembersAbove(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Polls(u32),
    Span(Millis),
}

impl Default for Hold {
    fn default() -> Self {
        Hold::Polls(3)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Holds {
    pub fire: Hold,
    pub clear: Hold,
}

/// In this order, the highest of several is "any" and the lowest "all".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Unmet,
    Unknown,
    Met,
}

impl From<bool> for Verdict {
    fn from(met: bool) -> Self {
        if met { Verdict::Met } else { Verdict::Unmet }
    }
}

impl AlertRule {
    /// One rule, so that an incident which meets several of its conditions is one alert.
    pub fn by_default(holds: Holds) -> Self {
        let statuses = Status::ALL.into_iter().filter(|status| status.alerts_by_default());
        Self {
            name: "default".into(),
            conditions: vec![
                Condition::Status(statuses.collect()),
                Condition::StandingLagAbove(10_000),
                Condition::DataLossWithin(HOUR),
            ],
            skip_dead: true,
            holds,
            ..Self::default()
        }
    }

    pub(super) fn verdict(&self, vitals: &Vitals, firing: bool) -> Verdict {
        if vitals.status == Status::Abandoned || (self.skip_dead && vitals.dormant && !firing) {
            return Verdict::Unmet;
        }
        let verdicts = self.conditions.iter().map(|condition| self.verdict_of(condition, vitals, firing));
        if self.all { verdicts.min() } else { verdicts.max() }.unwrap_or(Verdict::Unmet)
    }

    fn verdict_of(&self, condition: &Condition, vitals: &Vitals, firing: bool) -> Verdict {
        let members = |test: &dyn Fn(u32) -> bool| vitals.members.map_or(Verdict::Unknown, |have| test(have).into());
        match condition {
            Condition::Status(wanted) if vitals.status == Status::Unknown && wanted.contains(&Status::Unknown) => {
                Verdict::Met
            }
            // The cluster's own alert stands for all groups that a failing broker touches.
            _ if !vitals.whole => Verdict::Unknown,
            Condition::Status(_) if self.skip_dead && vitals.found_dead => Verdict::Unmet,
            // It is still far behind, and a reader that just keeps pace would otherwise clear and fire by turns.
            Condition::Status(wanted) if firing && vitals.status == Status::CatchingUp => {
                wanted.iter().any(|status| status.is_lagging()).into()
            }
            Condition::Status(wanted) => wanted.contains(&vitals.status).into(),
            Condition::LagAbove(limit) => (vitals.lag > Some(*limit)).into(),
            Condition::StandingLagAbove(limit) => (vitals.lag > Some(*limit) && (firing || !vitals.draining)).into(),
            Condition::TimeLagAbove(limit) if vitals.time_lag <= Some(*limit) => Verdict::Unmet,
            Condition::TimeLagAbove(_) if vitals.estimated && !vitals.status.is_trouble() => Verdict::Unknown,
            Condition::TimeLagAbove(_) => Verdict::Met,
            Condition::DataLossWithin(limit) => {
                (vitals.status == Status::LosingData || vitals.data_loss_in.is_some_and(|left| left <= *limit)).into()
            }
            Condition::MembersBelow(limit) => members(&|have| have < *limit),
            Condition::MembersAbove(limit) => members(&|have| have > *limit),
        }
    }

    /// The verdict's own reason, after the limits that are passed: a group can break a rule while its status is ok.
    pub(super) fn reason(&self, vitals: &Vitals, firing: bool, verdict_reason: &str) -> String {
        let is_passed = |condition: &&Condition| {
            let is_told = matches!(
                (condition, vitals.status),
                (Condition::Status(_), _) | (Condition::DataLossWithin(_), Status::LosingData)
            );
            !is_told && self.verdict_of(condition, vitals, firing) == Verdict::Met
        };
        let mut clauses: Vec<_> = self.conditions.iter().filter(is_passed).map(ToString::to_string).collect();
        if clauses.is_empty() || vitals.status != Status::Ok {
            clauses.insert(0, verdict_reason.to_owned());
        }
        clauses.join("; ")
    }

    pub fn in_words(&self) -> String {
        let conditions: Vec<_> = self.conditions.iter().map(ToString::to_string).collect();
        let Holds { fire, clear } = self.holds;
        format!(
            "{}; fires after {fire}, clears after {clear}",
            conditions.join(if self.all { ", and " } else { ", or " })
        )
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Condition::Status(wanted) => {
                write!(out, "status is {}", wanted.iter().map(|status| status.label()).collect::<Vec<_>>().join(" / "))
            }
            Condition::LagAbove(limit) => write!(out, "lag is above {}", exact(*limit)),
            Condition::StandingLagAbove(limit) => write!(out, "lag stands above {}", exact(*limit)),
            Condition::TimeLagAbove(limit) => write!(out, "it is more than {} behind", duration(*limit)),
            Condition::DataLossWithin(limit) => write!(out, "data loss is due within {}", duration(*limit)),
            Condition::MembersBelow(limit) => write!(out, "it has fewer than {}", count(*limit, "member")),
            Condition::MembersAbove(limit) => write!(out, "it has more than {}", count(*limit, "member")),
        }
    }
}

impl std::fmt::Display for Hold {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&match *self {
            Hold::Polls(polls) => count(polls, "poll"),
            Hold::Span(span) => duration(span),
        })
    }
}
