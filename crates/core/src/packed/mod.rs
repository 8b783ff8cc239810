//! Packs the data that exists for each group-partition to a fifth of its size. It is unpacked one group at a time.

mod group;
mod list;
mod lookup_table;

pub use self::group::PackedGroup;
pub use self::list::Packed;
pub use self::lookup_table::LookupTable;
