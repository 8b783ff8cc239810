//! What a reason is built from, besides the figures of the group or the partition.

use tidemark_types::{Millis, Partition, SECOND};

use crate::judge::context::PollContext;
use crate::judge::group::{GroupInputs, GroupJudgeState};
use crate::judge::group_partition::GroupPartitionState;
use crate::judge::packed_partitions::PartitionStates;
use crate::{GroupObservation, GroupPartition};

/// Twice the default of `auto.commit.interval.ms`.
const NOTICEABLE_PAUSE: Millis = 10 * SECOND;

/// It has only values that history keeps, so that a past partition gets the reason that it had.
pub struct PartitionReasonContext {
    pub now: Millis,
    pub refresh: Millis,
    pub allowed_lag: i64,
    /// Whether a partition that shows no owner is known to have none.
    pub are_owners_known: bool,
}

pub struct GroupReasonContext<'a> {
    pub poll: PollContext,
    pub observed: &'a GroupObservation,
    pub state: &'a GroupJudgeState,
    pub states: &'a PartitionStates,
    pub inputs: GroupInputs<'a>,
}

impl GroupReasonContext<'_> {
    pub fn state_of(&self, partition: &Partition) -> Option<&GroupPartitionState> {
        let states = self.states.get(&partition.topic)?;
        Some(&states[states.binary_search_by_key(&partition.partition, |(number, _)| *number).ok()?].1)
    }

    pub fn position_of(&self, partition: &Partition) -> Option<&GroupPartition> {
        let positions = self.observed.topics.get(&partition.topic)?;
        positions.get(positions.binary_search_by_key(&partition.partition, |position| position.partition).ok()?)
    }

    /// How long the commit has been seen not to move despite lag, if that is long enough to mention.
    pub fn standing_for(&self, partition: &Partition) -> Option<Millis> {
        let waited = self.poll.now - partition.waiting_since?;
        (waited >= NOTICEABLE_PAUSE.min(self.poll.max_poll_gap) && waited > 0).then_some(waited)
    }
}
