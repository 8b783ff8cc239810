//! The real binary against real Kafka.

mod api;
mod clients;
mod command_line;
mod commits;
mod faults;
mod groups;
mod history;
mod numbers;
mod oracle;
mod rights;
mod scene;
