//! Runs Tidemark without Kafka, and checks the errors of its commands.

use std::process::Command;

use tidemark_testkit::{AppBuilder, free_port};

use crate::support::fixture::app_builder;

/// A Tidemark whose broker address is a closed loopback port.
pub fn without_kafka() -> AppBuilder {
    app_builder(&format!("127.0.0.1:{}", free_port()))
}

/// Asserts that the command exits with `code` and prints one line of error that contains `cause`.
#[track_caller]
pub fn assert_refused(mut command: Command, code: i32, cause: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains(cause) && stderr.lines().count() == 1, "{stderr}");
    assert_eq!(output.status.code(), Some(code), "{stderr}");
}
