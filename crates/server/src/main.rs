//! The `tidemark` binary: command line, settings and HTTP. The rules are elsewhere.

mod cli;
mod commands;
mod graphite;
mod http;
mod settings;

use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

use self::cli::Command;
use self::commands::Failure;

const BAD_USAGE: u8 = 2;
const OVER_THRESHOLD: u8 = 3;
const CANNOT_TELL: u8 = 4;

fn main() -> ExitCode {
    start_log();
    let (error, code) = match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(error)) => (error, BAD_USAGE.into()),
        Err(Failure::Other(error)) => (error, ExitCode::FAILURE),
        Err(Failure::Over(why)) => (anyhow::Error::msg(why), OVER_THRESHOLD.into()),
        Err(Failure::Unknown(why)) => (anyhow::Error::msg(why), CANNOT_TELL.into()),
    };
    eprintln!("error: {}", tidemark_notify::one_line(&error.to_string()));
    code
}

fn run() -> Result<(), Failure> {
    match cli::parse().map_err(Failure::Usage)? {
        Command::Serve(flags) => commands::serve::run(&flags),
        Command::Lag(flags) => commands::lag::run(&flags),
        Command::Wait(flags) => commands::lag::wait(&flags),
        Command::Silence(flags) => commands::deploy::silence(flags),
        Command::Mark(flags) => commands::deploy::mark(flags),
        Command::Backup(flags) => commands::backup::run(flags),
        Command::Import(flags) => commands::import::run(flags),
        Command::Completions { shell } => Ok(commands::print(cli::completions(shell))?),
        Command::Check(flags) => commands::check::run(flags),
        Command::Backtest(flags) => commands::backtest::run(flags),
        Command::Reset(flags) => commands::reset::run(&flags),
        Command::User(flags) => commands::people::user(flags),
        Command::Token(flags) => commands::people::token(flags),
    }
}

fn start_log() {
    let filter = EnvFilter::try_from_env("TIDEMARK_LOG")
        .unwrap_or_else(|_| EnvFilter::new("info,sqlx=error,zookeeper_client=off"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        // On a full disk its complaint could not be written either, and that would panic.
        .log_internal_errors(false)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
}
