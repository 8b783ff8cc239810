//! History and durable state, through sqlx. All SQL stays in this crate; `docs/storage.md` gives the format.
//!
//! A poll is flattened into one row for each series and stored as a frame of what changed. The frames of about an
//! hour are a head, which is also kept in memory, by series, until it is sealed into chunks and rollups.

mod archive;
mod backup;
mod changes;
mod clusters;
mod copy;
mod curves;
mod damage;
mod database;
mod encode;
mod error;
mod events;
mod format;
mod head;
mod heat;
mod import;
mod leases;
mod moment;
mod predecessor;
mod query;
mod records;
mod replay;
mod restore;
mod retention;
mod rollups;
mod samples;
mod scope;
mod seal;
mod segments;
mod series;
mod sql;

pub use archive::{Archive, Checkpoint};
pub use damage::damaged_pieces;
pub use database::{Store, Terms};
pub use error::{Error, OpenError, Refusal, advice_on};
pub use format::decode_anything;
pub use import::{Import, ImportedSegment};
pub use leases::Fence;
pub use moment::Moment;
pub use predecessor::{FileError, HistoryFile};
pub use records::{Batch, Shelf};
pub use restore::{Next, Restored};
pub use scope::Scope;
pub use sql::Location;
