//! Runs `tidemark reset` in a temporary folder.

use std::process::Output;

use serde_json::Value;
use tidemark_testkit::AppBuilder;

use crate::support::fixture::{BINARY, Fixture};

pub struct ResetCli<'a> {
    fixture: &'a Fixture,
    pub folder: AppBuilder,
}

impl<'a> ResetCli<'a> {
    pub fn new(fixture: &'a Fixture) -> Self {
        Self { fixture, folder: AppBuilder::bare(BINARY) }
    }

    pub fn run(&self, flags: &[&str]) -> Output {
        self.folder
            .subcommand(&[&["reset", "--brokers", &self.fixture.kafka.address], flags].concat())
            .output()
            .unwrap()
    }

    /// Runs a reset of the fixture's group, and returns the first plan.
    #[track_caller]
    pub fn plan(&self, flags: &[&str]) -> Value {
        let output = self.run(&[&["--group", &self.fixture.name, "--output", "json"], flags].concat());
        assert!(output.status.success(), "{flags:?}: {}", stderr_text(&output));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["plans"][0].take()
    }

    #[track_caller]
    pub fn assert_refused(&self, flags: &[&str], cause: &str) {
        let output = self.run(flags);
        assert!(
            !output.status.success() && stderr_text(&output).contains(cause),
            "{flags:?}: {}",
            stderr_text(&output)
        );
    }

    /// Runs the exact undo command that a change printed.
    pub fn undo(&self, change: &Output) {
        let command = stderr_text(change)
            .lines()
            .find(|line| line.starts_with("  tidemark reset"))
            .map(shlex::split)
            .unwrap()
            .unwrap();
        let output = self.folder.subcommand(&command[1..]).output().unwrap();
        assert!(output.status.success(), "{}", stderr_text(&output));
    }
}

pub fn stderr_text(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
