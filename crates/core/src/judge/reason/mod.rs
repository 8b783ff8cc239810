//! Writes the reason for a verdict. A reason states only what was observed, and each of its clauses is true by itself.

mod causes;
mod context;
mod group;
mod healthy;
mod owners;
mod trouble;

pub use self::context::{GroupReasonContext, PartitionReasonContext};
pub use self::group::group_reason;
pub use self::trouble::partition_reason;
