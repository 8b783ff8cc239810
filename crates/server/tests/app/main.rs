//! The real binary against real Kafka.

mod access;
mod alerts;
mod api;
mod burrow;
mod changes;
mod clients;
mod command_line;
mod commits;
mod faults;
mod groups;
mod history;
mod import;
mod lag;
mod metrics;
mod numbers;
mod offset_monitor;
mod oracle;
mod reloads;
mod resets;
mod rights;
mod scene;
mod sign_in;
