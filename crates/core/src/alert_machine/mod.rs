//! Alerting and leases as one pure state machine: `step(input, now)` returns the effects to perform.
//!
//! A driver performs the effects, and gives their outcomes back as inputs. `engine` has the real driver, and
//! `tests/simulation` runs several machines against a fake database, cluster and receivers. `docs/alerts.md` lists
//! what is promised.
//!
//! The outbox is not a queue of messages. It records what each receiver has been told, and the next notification is the
//! difference between that and the alerts. So a notification is never out of date when it is sent.

mod details;
mod evaluation;
mod io;
mod machine;
mod notifications;
mod outbox;
mod own_alerts;
mod settings;
mod stored;
mod sync;
mod view;

pub use self::io::{Effect, Input};
pub use self::machine::AlertMachine;
pub use self::notifications::{NotificationRecord, ReleasedQueueEntry};
pub use self::outbox::{SendFailure, SendOutcome};
pub use self::settings::{AlertSettings, ClusterSpec, ReceiverSpec};
pub use self::stored::{ExpectedChange, Read, SharedRecords, StoredState, SyncError, SyncRequest, SyncResponse, Write};
pub use self::view::AlertsView;
