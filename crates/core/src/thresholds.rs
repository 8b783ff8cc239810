//! Checks a group against the limits that a script gives to `tidemark lag` or `tidemark wait`.

use std::collections::HashMap;

use tidemark_types::formatting::{format_count, format_duration, format_exact};
use tidemark_types::{Certainty, GroupSummary, Millis, Name, Partition, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thresholds {
    pub lag: Option<i64>,
    pub time_lag: Option<Millis>,
    /// Whether any trouble status counts as over the limit.
    pub trouble: bool,
}

/// The result of a check, with its reason. The variants are listed least severe first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThresholdResult {
    Within,
    Unknown(String),
    Over(String),
}

impl ThresholdResult {
    pub fn rank(&self) -> u8 {
        match self {
            ThresholdResult::Within => 0,
            ThresholdResult::Unknown(_) => 1,
            ThresholdResult::Over(_) => 2,
        }
    }
}

impl Thresholds {
    /// A figure that is only a lower bound can prove that a group is over a limit, but never that it is within one.
    pub fn check(&self, group: &GroupSummary) -> ThresholdResult {
        let totals = &group.totals;
        let over = |figure: Option<i64>, limit: Option<i64>| figure.zip(limit).filter(|(figure, limit)| figure > limit);
        if group.stale {
            ThresholdResult::Unknown(group.reason.clone())
        } else if let Some((lag, limit)) = over(totals.lag, self.lag) {
            ThresholdResult::Over(format!("its lag is {}, over {}", format_exact(lag), format_exact(limit)))
        } else if let Some((time_lag, limit)) = over(totals.time_lag_ms, self.time_lag) {
            ThresholdResult::Over(format!(
                "it is {} behind, over {}",
                format_duration(time_lag),
                format_duration(limit)
            ))
        } else if self.trouble && group.status.is_trouble() {
            ThresholdResult::Over(format!("it is {}: {}", group.status.label(), group.reason))
        } else if totals.unknown_partitions > 0 {
            ThresholdResult::Unknown(group.reason.clone())
        } else if totals.uncommitted_partitions > 0 {
            ThresholdResult::Unknown(format!(
                "it has no commit in {} with records",
                format_count(totals.uncommitted_partitions, "partition")
            ))
        } else if self.time_lag.is_some() && totals.time_lag_certainty == Some(Certainty::LowerBound) {
            ThresholdResult::Unknown("the age of its oldest unread record is not known".to_owned())
        } else {
            ThresholdResult::Within
        }
    }
}

/// The end offsets at one time, which a group must reach.
///
/// A consumer that has died stays within any lag limit for a while, but it never reaches these offsets.
pub struct TargetOffsets(HashMap<(Name, i32), i64>);

impl TargetOffsets {
    pub fn from_end_offsets(partitions: &[Partition]) -> Self {
        Self(
            partitions
                .iter()
                .filter_map(|partition| Some(((partition.topic.clone(), partition.partition), partition.end?)))
                .collect(),
        )
    }

    /// The first partition in which the group has not reached its target offset.
    pub fn first_unreached<'a>(&self, partitions: &'a [Partition]) -> Option<&'a Partition> {
        partitions
            .iter()
            .filter(|partition| partition.status != Status::Abandoned && partition.backlog != Some(0))
            .find(|partition| {
                self.0
                    .get(&(partition.topic.clone(), partition.partition))
                    .is_some_and(|end| partition.committed < Some(*end))
            })
    }
}
