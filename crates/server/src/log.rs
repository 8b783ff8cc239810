//! Sets up the log, which is written to standard error.

use std::io::IsTerminal;
use std::sync::OnceLock;

use serde::Deserialize;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json,
}

static FORMAT: OnceLock<Format> = OnceLock::new();

pub fn init(format: Format) {
    let filter = std::env::var("TIDEMARK_LOG")
        .ok()
        .filter(|filter| !filter.trim().is_empty())
        .and_then(|filter| EnvFilter::try_new(filter).ok())
        .unwrap_or_else(|| EnvFilter::new("info,sqlx=error,zookeeper_client=off"));
    // On a full disk, reporting a failed write would also fail, and that would panic. So it is turned off.
    let log = tracing_subscriber::fmt().with_env_filter(filter).log_internal_errors(false).with_writer(std::io::stderr);
    match FORMAT.get_or_init(|| format) {
        Format::Text => log.with_target(false).with_ansi(std::io::stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).init(),
    }
}

/// Reports the error that ends the process, as a log record if the log is JSON.
pub fn report_fatal_error(error: &str) {
    match FORMAT.get() {
        Some(Format::Json) => tracing::error!("{error}"),
        _ => crate::terminal::print_notice(format_args!("error: {}", tidemark_notify::one_line(error))),
    }
}
