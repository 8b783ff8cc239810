//! The Burrow status of a partition and of a group.

use tidemark_types::{BurrowStatus, GroupSummary, Partition, Status};

pub fn partition_status(partition: &Partition) -> BurrowStatus {
    match partition.status {
        // In Burrow, STALL means that a consumer is still running. A partition with no owner has none.
        Status::LosingData if partition.owner.is_none() => BurrowStatus::Stop,
        status => status.burrow(),
    }
}

/// Burrow reports STOP, STALL and REWIND only for partitions. For a group, each of them is ERR.
pub fn group_status(group: &GroupSummary) -> BurrowStatus {
    group.status.burrow().min(BurrowStatus::Err)
}
