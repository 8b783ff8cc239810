//! Checks a group against the limits that a script gives to `tidemark lag` or `tidemark wait`.

use std::collections::HashMap;

use tidemark_types::formatting::{format_count, format_duration, format_exact};
use tidemark_types::{Certainty, GroupSummary, Millis, Name, Partition, SECOND, Status};

use crate::LONGEST_COMMIT_INTERVAL;

/// A little more than the default of `auto.commit.interval.ms`.
const AUTO_COMMIT_INTERVAL: Millis = 6 * SECOND;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thresholds {
    pub lag: Option<i64>,
    pub time_lag: Option<Millis>,
    /// Whether a group's expected delay is added to `time_lag`.
    pub allows_expected_delay: bool,
    /// Whether any trouble status counts as over the limit, and also missing members or a crash loop.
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
        let delay = group.expected_delay_ms.filter(|_| self.allows_expected_delay).unwrap_or(0);
        let time_lag_limit = self.time_lag.map(|limit| limit.saturating_add(delay));
        let over = |figure: Option<i64>, limit: Option<i64>| figure.zip(limit).filter(|(figure, limit)| figure > limit);
        if group.stale {
            ThresholdResult::Unknown(group.reason.clone())
        } else if let Some((lag, limit)) = over(totals.lag, self.lag) {
            ThresholdResult::Over(format!("its lag is {}, over {}", format_exact(lag), format_exact(limit)))
        } else if let Some((time_lag, limit)) = over(totals.time_lag_ms, time_lag_limit) {
            ThresholdResult::Over(format!(
                "it is {} behind, over {}",
                format_duration(time_lag),
                format_duration(limit)
            ))
        } else if self.trouble && group.status.is_trouble() {
            ThresholdResult::Over(format!("it is {}: {}", group.status.label(), group.reason))
        } else if self.trouble && (group.members_missing || group.crash_looping) {
            ThresholdResult::Over(format!("its consumer is not running: {}", group.reason))
        } else if totals.unknown_partitions > 0 || group.status == Status::Unknown {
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
    pub fn first_unreached<'a>(
        &self,
        partitions: &'a [Partition],
        group: &GroupSummary,
        now: Millis,
    ) -> Option<&'a Partition> {
        partitions
            .iter()
            .filter(|partition| !is_read_from_the_end(partition, group, now))
            .filter(|partition| partition.status != Status::Abandoned && partition.backlog != Some(0))
            .find(|partition| {
                self.0
                    .get(&(partition.topic.clone(), partition.partition))
                    .is_some_and(|end| partition.committed < Some(*end))
            })
    }
}

/// The commits at one time. A member that was killed stays in its group until its session times out, and only a commit
/// that moves shows that it is alive.
pub struct StartingCommits(HashMap<(Name, i32), Option<i64>>);

impl StartingCommits {
    pub fn new(partitions: &[Partition]) -> Self {
        Self(
            partitions
                .iter()
                .map(|partition| ((partition.topic.clone(), partition.partition), partition.committed))
                .collect(),
        )
    }

    /// The first partition that has an owner and waiting records, and whose commit is still the same.
    pub fn first_unmoved<'a>(&self, partitions: &'a [Partition]) -> Option<&'a Partition> {
        partitions
            .iter()
            .filter(|partition| partition.owner.is_some() && partition.waiting_since.is_some())
            .find(|partition| self.0.get(&(partition.topic.clone(), partition.partition)) == Some(&partition.committed))
    }
}

/// Whether the partition's owner has started at the end of the log, and so will not commit before a record arrives.
/// An owner that started at the earliest offset would have committed by now.
pub fn is_read_from_the_end(partition: &Partition, group: &GroupSummary, now: Millis) -> bool {
    let first_commit_within = if group.totals.lag.is_some() { AUTO_COMMIT_INTERVAL } else { LONGEST_COMMIT_INTERVAL };
    partition.committed.is_none()
        && partition.owner.is_some()
        && partition.status == Status::Ok
        && partition.waiting_since.is_none()
        && partition.since.is_some_and(|since| now - since >= first_commit_within)
}
