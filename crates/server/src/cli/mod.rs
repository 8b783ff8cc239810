//! The command line. Each flag can also be a `TIDEMARK_*` variable.

mod reach;
mod serve;

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

pub use self::reach::{PREDECESSOR, ReachFlags};
pub use self::serve::ServeFlags;
use crate::commands::reset::ResetFlags;
use crate::commands::{backup, copy, deploy, import, lag, people};
use crate::settings::values::{Moment, Span};

const EXAMPLES: &str = "\
Examples:
  tidemark --brokers localhost:9092        the web app, at http://127.0.0.1:8080
  tidemark lag --brokers localhost:9092    every group's lag, once
  tidemark check --config tidemark.toml    what is wrong with the settings or the connection";

/// Shows which Kafka consumers are behind, by how much, since when and why.
#[derive(Parser)]
#[command(name = "tidemark", version, args_conflicts_with_subcommands = true, args_override_self = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: ServeFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Watch clusters and serve the web app and the API (the default)
    Serve(ServeFlags),
    /// Print how far behind the groups are, straight from a cluster or from a running Tidemark
    Lag(lag::LagFlags),
    /// Wait for groups to catch up
    Wait(lag::WaitFlags),
    /// Hold back alerts for a time, on a running Tidemark
    Silence(deploy::SilenceFlags),
    /// Put a note on a group's charts, such as a deploy
    Mark(deploy::MarkFlags),
    /// Check the settings, then each step of each connection, and say what to change
    Check(CheckFlags),
    /// Show when alert rules would have fired over the stored history
    Backtest(BacktestFlags),
    /// Preview a change to a group's offsets, make it, or undo it
    Reset(ResetFlags),
    /// Bring in a KafkaOffsetMonitor history file
    Import(import::ImportFlags),
    /// Back up a SQLite database, also while it is in use
    Backup(backup::BackupFlags),
    /// Copy a SQLite database into PostgreSQL or MySQL
    Copy(copy::CopyFlags),
    /// Manage local accounts
    User(people::Flags<people::UserTask>),
    /// Manage API tokens
    Token(people::Flags<people::TokenTask>),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(args_override_self = true)]
pub struct CheckFlags {
    /// Check only the files, and connect to nothing
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub serve: ServeFlags,
}

#[derive(Args)]
pub struct BacktestFlags {
    /// File of [[rule]] tables to try [default: the rules of the settings]
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    /// TOML file of settings, for the teams, the rules and the database
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The database with the history; it may be in use [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    pub db: Option<String>,
    /// Only this cluster
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// How far back to go [default: 24h]
    #[arg(long, value_name = "DURATION", conflicts_with = "from")]
    pub last: Option<Span>,
    /// The start, such as 2026-01-31T08:00; UTC unless it has a zone
    #[arg(long, value_name = "MOMENT")]
    pub from: Option<Moment>,
    /// The end [default: now]
    #[arg(long, value_name = "MOMENT")]
    pub to: Option<Moment>,
    #[arg(long, default_value = "table")]
    pub output: Output,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    Table,
    Json,
}

/// Prints the help or the version and exits, if that is what was asked for.
pub fn parse() -> anyhow::Result<Command> {
    match Cli::try_parse() {
        Ok(Cli { command, serve }) => Ok(command.unwrap_or(Command::Serve(serve))),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::DisplayHelp
                    | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
                    | ErrorKind::DisplayVersion
            ) =>
        {
            error.exit()
        }
        Err(error) => Err(anyhow::Error::msg(in_one_line(&error.to_string()))),
    }
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tidemark", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Keeps clap's complaint and its tip, without the usage that follows.
fn in_one_line(complaint: &str) -> String {
    let lines = complaint.lines().map(str::trim).filter(|line| !line.is_empty());
    let kept = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more information"));
    kept.collect::<Vec<_>>().join("; ").trim_start_matches("error: ").to_owned()
}
