//! Finds the step at which a connection fails, and what to change. Polls and `tidemark check` share these errors.

mod error;
pub mod librdkafka_text;
pub mod network;
mod versions;

pub use self::error::{ConnectError, ConnectionStep};
pub use self::versions::ApiVersions;
