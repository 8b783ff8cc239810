//! Brings data into the store from outside: KafkaOffsetMonitor's history, or another Tidemark database.

mod copy;
pub mod offset_monitor;
pub mod segments;
