//! The command line. Each flag can also be a `TIDEMARK_*` variable.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, Parser, Subcommand, ValueEnum};
use tidemark_core::Pattern;

use crate::commands::people;
use crate::commands::reset::ResetFlags;
use crate::settings::values::{BasePath, Brokers, Listen, Moment, Span, WebAddress};

/// Shows which Kafka consumers are behind, by how much, since when and why.
#[derive(Parser)]
#[command(name = "tidemark", version, args_conflicts_with_subcommands = true, args_override_self = true)]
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
    /// Check the settings, and that each cluster answers
    Check(CheckFlags),
    /// Show when alert rules would have fired over the stored history
    Backtest(BacktestFlags),
    /// Preview a change to a group's offsets, make it, or undo it
    Reset(ResetFlags),
    /// Manage local accounts
    User(people::Flags<people::UserTask>),
    /// Manage API tokens
    Token(people::Flags<people::TokenTask>),
}

#[derive(Args, Debug, Default)]
pub struct ServeFlags {
    /// Brokers of the cluster to watch, which is named `default`
    #[arg(long, env = "TIDEMARK_BROKERS", value_name = "HOST:PORT,…")]
    pub brokers: Option<Brokers>,
    /// Address to serve on [default: 127.0.0.1:8080]
    #[arg(long, env = "TIDEMARK_LISTEN", value_name = "HOST:PORT")]
    pub listen: Option<Listen>,
    /// SQLite file for the history [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE")]
    pub db: Option<PathBuf>,
    /// Time between polls [default: 10s]
    #[arg(long, env = "TIDEMARK_REFRESH", value_name = "DURATION", allow_hyphen_values = true)]
    pub refresh: Option<Span>,
    /// How long history is kept [default: 30d]
    #[arg(long, env = "TIDEMARK_RETAIN", value_name = "DURATION", allow_hyphen_values = true)]
    pub retain: Option<Span>,
    /// How long records may wait before a group is in trouble [default: 5m]
    #[arg(long, env = "TIDEMARK_STALL_AFTER", value_name = "DURATION", allow_hyphen_values = true)]
    pub stall_after: Option<Span>,
    /// How long a group shows no sign of life before it is set aside as dormant [default: 1d]
    #[arg(long, env = "TIDEMARK_DORMANT_AFTER", value_name = "DURATION", allow_hyphen_values = true)]
    pub dormant_after: Option<Span>,
    /// TOML file of settings; flags and variables win over it
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Path under which a proxy serves Tidemark, such as /lag
    #[arg(long, env = "TIDEMARK_BASE_PATH", value_name = "PATH")]
    pub base_path: Option<BasePath>,
    /// Address at which people reach Tidemark, for the links in alerts
    #[arg(long, env = "TIDEMARK_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<WebAddress>,
    /// Post alerts to this address as JSON
    #[arg(long, env = "TIDEMARK_WEBHOOK", value_name = "URL", hide_env_values = true)]
    pub webhook: Option<String>,
    /// Ask for this address each minute, for as long as polling and alerting work
    #[arg(long, env = "TIDEMARK_HEARTBEAT", value_name = "URL", hide_env_values = true)]
    pub heartbeat: Option<String>,
    /// Let offsets be changed; off loopback that also needs sign-in
    #[arg(long, env = "TIDEMARK_ALLOW_CHANGES")]
    pub allow_changes: bool,
    /// Ask for sign-in, as it does anyway once an account, a provider or a proxy is set up
    #[arg(long, env = "TIDEMARK_SIGN_IN")]
    pub sign_in: bool,
    /// Let anyone look without signing in
    #[arg(long, env = "TIDEMARK_ANONYMOUS_VIEWING")]
    pub anonymous_viewing: bool,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "TIDEMARK_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, env = "TIDEMARK_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Watch only groups that match this regular expression; may be repeated
    #[arg(long, env = "TIDEMARK_INCLUDE_GROUPS", value_name = "PATTERN")]
    pub include_groups: Vec<Pattern>,
    /// Ignore groups that match; may be repeated
    #[arg(long, env = "TIDEMARK_EXCLUDE_GROUPS", value_name = "PATTERN")]
    pub exclude_groups: Vec<Pattern>,
    /// Watch only topics that match; may be repeated
    #[arg(long, env = "TIDEMARK_INCLUDE_TOPICS", value_name = "PATTERN")]
    pub include_topics: Vec<Pattern>,
    /// Ignore topics that match; may be repeated
    #[arg(long, env = "TIDEMARK_EXCLUDE_TOPICS", value_name = "PATTERN")]
    pub exclude_topics: Vec<Pattern>,
    /// Read Kafka's internal topics, for commit times and for Streams and share groups [default: true]
    #[arg(long, env = "TIDEMARK_FOLLOW", value_name = "BOOL")]
    pub follow: Option<bool>,
    /// Read a few unread records, to count and date a backlog [default: true]
    #[arg(long, env = "TIDEMARK_PROBE", value_name = "BOOL")]
    pub probe: Option<bool>,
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
    /// SQLite file with the history; it may be in use [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE")]
    pub db: Option<PathBuf>,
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

/// Keeps clap's complaint and its tip, without the usage that follows.
fn in_one_line(complaint: &str) -> String {
    let lines = complaint.lines().map(str::trim).filter(|line| !line.is_empty());
    let kept = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more information"));
    kept.collect::<Vec<_>>().join("; ").trim_start_matches("error: ").to_owned()
}
