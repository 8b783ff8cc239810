//! Stores history and durable state in SQLite, PostgreSQL or MySQL. All of Tidemark's SQL is in this crate.
//!
//! | Module | Job |
//! |---|---|
//! | `history` | The polls of each cluster: their format, and how they are written and read |
//! | `state` | Records that are not history, such as alerts, silences and accounts |
//! | `leases` | Which replica polls which cluster |
//! | `import` | Data from KafkaOffsetMonitor, or from another Tidemark database |
//! | `sql` | Connections, dialects and migrations |
//!
//! A module may use only those that follow it in this list: `import`, `history`, `state`, `leases`, `database`, `sql`.
//! The store never runs the judge. `docs/storage.md` describes the stored format.

mod blob;
mod damage;
mod database;
mod error;
mod history;
mod import;
mod leases;
mod sql;
mod state;

pub use damage::damaged_item_count;
pub use database::{Store, StoreOptions};
pub use error::{Error, OpenError, OpenErrorKind};
pub use history::cluster::{ClusterHistory, EncodedCheckpoint};
pub use history::format::checkpoint::Checkpoint;
pub use history::format::decode_anything;
pub use history::read::events::EventSelection;
pub use history::read::load::NextPoll;
pub use history::read::past_poll::PastPoll;
pub use history::read::scope::ChartScope;
pub use import::offset_monitor::{OffsetMonitorFile, OffsetMonitorFileError};
pub use import::segments::{HistoryImporter, ImportedSegment};
pub use leases::Fence;
pub use sql::{Location, LocationError};
pub use state::{Batch, RecordKind, RecordPosition};
