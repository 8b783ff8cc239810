//! What the binary can be told to do, a file for each command.

pub mod backtest;
pub mod backup;
pub mod check;
pub mod copy;
pub mod deploy;
pub mod import;
pub mod lag;
pub mod people;
mod remote;
pub mod reset;
pub mod serve;
mod table;

use indicatif::{ProgressBar, ProgressStyle};
use tidemark_types::{ApiError, ErrorCode};

/// Why a command failed, and so how the process exits.
pub enum Failure {
    /// In the flags or the settings.
    Usage(anyhow::Error),
    Other(anyhow::Error),
    /// A group is over a threshold.
    Over(String),
    /// It cannot be told whether one is.
    Unknown(String),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Failure::Other(error.into())
    }
}

impl Failure {
    fn of(error: ApiError) -> Self {
        if error.code == ErrorCode::BadRequest { Failure::Usage(error.into()) } else { Failure::Other(error.into()) }
    }
}

/// Whoever runs the command, for the record.
fn operator() -> String {
    format!("{} (command line)", std::env::var("SUDO_USER").or(std::env::var("USER")).as_deref().unwrap_or("someone"))
}

/// For the person, apart from what a pipe takes.
pub fn remark(text: impl std::fmt::Display) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{text}").ok();
}

/// A reader that has seen enough, as `head` has, is no failure.
pub fn print(text: impl std::fmt::Display) -> std::io::Result<()> {
    is_read(text).map(drop)
}

/// Prints, and returns whether there still is a reader.
fn is_read(text: impl std::fmt::Display) -> std::io::Result<bool> {
    use std::io::Write;
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// It is drawn only on a terminal.
fn progress_bar(unit: &str) -> anyhow::Result<ProgressBar> {
    let template = format!("{{wide_bar}} {{human_pos}} of {{human_len}} {unit}, {{eta}} left");
    Ok(ProgressBar::no_length().with_style(ProgressStyle::with_template(&template)?))
}

fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work))
}
