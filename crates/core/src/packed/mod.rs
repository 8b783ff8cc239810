//! What there is one of for every group-partition is kept packed, at a fifth of its size, and opened a group at a time.

mod group;
mod list;
mod shared;

pub use self::group::PackedGroup;
pub use self::list::Packed;
pub use self::shared::Shared;
