//! Whether a group is within limits that a script has set.

use std::collections::HashMap;

use tidemark_types::words::{count, duration, exact};
use tidemark_types::{Certainty, GroupSummary, Millis, Name, Partition, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thresholds {
    pub lag: Option<i64>,
    pub time_lag: Option<Millis>,
    /// Any status worse than `ok` counts as over.
    pub trouble: bool,
}

/// The lightest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Within,
    Unknown(String),
    Over(String),
}

impl Standing {
    pub fn weight(&self) -> u8 {
        match self {
            Standing::Within => 0,
            Standing::Unknown(_) => 1,
            Standing::Over(_) => 2,
        }
    }
}

impl Thresholds {
    /// A lower bound can be over a limit, but never within one.
    pub fn judge(&self, group: &GroupSummary) -> Standing {
        let totals = &group.totals;
        let over = |figure: Option<i64>, limit: Option<i64>| figure.zip(limit).filter(|(figure, limit)| figure > limit);
        if group.stale {
            Standing::Unknown(group.reason.clone())
        } else if let Some((lag, limit)) = over(totals.lag, self.lag) {
            Standing::Over(format!("its lag is {}, over {}", exact(lag), exact(limit)))
        } else if let Some((wait, limit)) = over(totals.time_lag_ms, self.time_lag) {
            Standing::Over(format!("it is {} behind, over {}", duration(wait), duration(limit)))
        } else if self.trouble && group.status.is_trouble() {
            Standing::Over(format!("it is {}: {}", group.status.label(), group.reason))
        } else if totals.unknown_partitions > 0 {
            Standing::Unknown(group.reason.clone())
        } else if totals.uncommitted_partitions > 0 {
            Standing::Unknown(format!(
                "it has no commit in {} with records",
                count(totals.uncommitted_partitions, "partition")
            ))
        } else if self.time_lag.is_some() && totals.time_lag_certainty == Some(Certainty::LowerBound) {
            Standing::Unknown("the age of its oldest unread record is not known".to_owned())
        } else {
            Standing::Within
        }
    }
}

/// Where the logs ended at some moment. A consumer that has died is still within any limit for a while, but it
/// never gets past these.
pub struct Goal(HashMap<(Name, i32), i64>);

impl Goal {
    pub fn of(partitions: &[Partition]) -> Self {
        Self(partitions.iter().filter_map(|at| Some(((at.topic.clone(), at.partition), at.end?))).collect())
    }

    /// The first partition in which the group has yet to get there.
    pub fn first_short<'a>(&self, partitions: &'a [Partition]) -> Option<&'a Partition> {
        partitions
            .iter()
            .filter(|at| at.status != Status::Abandoned && at.backlog != Some(0))
            .find(|at| self.0.get(&(at.topic.clone(), at.partition)).is_some_and(|end| at.committed < Some(*end)))
    }
}
