//! The `tidemark` binary: command line, settings and HTTP. The rules are elsewhere.

mod cli;
mod http;
mod serve;
mod settings;

use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let settings = match cli::parse().and_then(settings::resolve) {
        Ok(settings) => settings,
        Err(error) => return fail(&error, BAD_USAGE.into()),
    };
    let filter = EnvFilter::try_from_env("TIDEMARK_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=error"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
    match serve::run(settings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&error, ExitCode::FAILURE),
    }
}

fn fail(error: &anyhow::Error, code: ExitCode) -> ExitCode {
    eprintln!("error: {error}");
    code
}
