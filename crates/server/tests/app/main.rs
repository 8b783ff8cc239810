//! The real binary against real Kafka.

mod alerts;
mod api;
mod clients;
mod command_line;
mod commits;
mod faults;
mod groups;
mod history;
mod numbers;
mod oracle;
mod reloads;
mod rights;
mod scene;
