//! The `tidemark` binary: command line, settings and HTTP. The rules are elsewhere.

mod cli;
mod commands;
mod files;
mod graphite;
mod http;
mod log;
mod settings;

use std::process::ExitCode;

use self::cli::Command;
use self::commands::Failure;

const BAD_USAGE: u8 = 2;
const OVER_THRESHOLD: u8 = 3;
const CANNOT_TELL: u8 = 4;

fn main() -> ExitCode {
    tidemark_engine::limit_arenas();
    let (error, code) = match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(error)) => (error, BAD_USAGE.into()),
        Err(Failure::Other(error)) => (error, ExitCode::FAILURE),
        Err(Failure::Over(why)) => (anyhow::Error::msg(why), OVER_THRESHOLD.into()),
        Err(Failure::Unknown(why)) => (anyhow::Error::msg(why), CANNOT_TELL.into()),
    };
    log::last_words(&error.to_string());
    code
}

fn run() -> Result<(), Failure> {
    let command = cli::parse().map_err(Failure::Usage)?;
    log::start(if let Command::Serve(flags) = &command { settings::log_format(flags) } else { log::Format::Text });
    match command {
        Command::Serve(flags) => commands::serve::run(&flags),
        Command::Lag(flags) => commands::lag::run(&flags),
        Command::Wait(flags) => commands::lag::wait(&flags),
        Command::Silence(flags) => commands::deploy::silence(flags),
        Command::Mark(flags) => commands::deploy::mark(flags),
        Command::Backup(flags) => commands::backup::run(flags),
        Command::Copy(flags) => commands::copy::run(flags),
        Command::Import(flags) => commands::import::run(flags),
        Command::Completions { shell } => Ok(commands::print(cli::completions(shell))?),
        Command::Check(flags) => commands::check::run(flags),
        Command::Backtest(flags) => commands::backtest::run(flags),
        Command::Reset(flags) => commands::reset::run(&flags),
        Command::User(flags) => commands::people::user(flags),
        Command::Token(flags) => commands::people::token(flags),
    }
}
