//! The flags of the server.

use std::path::PathBuf;

use clap::Args;
use tidemark_adapters::metrics::Page;
use tidemark_adapters::offset_monitor::graphite::PluginArguments;
use tidemark_core::Pattern;

use super::{PREDECESSOR, ReachFlags};
use crate::settings::values::{BasePath, Listen, Span, WebAddress};

#[derive(Args, Debug, Default)]
#[command(args_override_self = true)]
pub struct ServeFlags {
    #[command(flatten)]
    pub reach: ReachFlags,
    /// Address to serve on [default: 127.0.0.1:8080]
    #[arg(long, env = "TIDEMARK_LISTEN", value_name = "HOST:PORT")]
    pub listen: Option<Listen>,
    /// SQLite file for the history, or a postgres:// or mysql:// URL [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    pub db: Option<String>,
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
    #[arg(long, env = "TIDEMARK_ALLOW_CHANGES", value_name = "BOOL", num_args = ..=1, require_equals = true, default_missing_value = "true")]
    pub allow_changes: Option<bool>,
    /// Ask for sign-in, as it does anyway once an account, a provider or a proxy is set up
    #[arg(long, env = "TIDEMARK_SIGN_IN", value_name = "BOOL", num_args = ..=1, require_equals = true, default_missing_value = "true")]
    pub sign_in: Option<bool>,
    /// Let anyone look without signing in
    #[arg(long, env = "TIDEMARK_ANONYMOUS_VIEWING", value_name = "BOOL", num_args = ..=1, require_equals = true, default_missing_value = "true")]
    pub anonymous_viewing: Option<bool>,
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
    /// What /metrics serves: tidemark, kafka-exporter, kafka-lag-exporter or burrow [default: tidemark]
    #[arg(long, env = "TIDEMARK_METRICS_PAGE", value_name = "PAGE")]
    pub metrics_page: Option<Page>,
    /// Give Tidemark's own metrics a series for each partition
    #[arg(long, env = "TIDEMARK_PARTITION_METRICS", value_name = "BOOL", num_args = ..=1, require_equals = true, default_missing_value = "true")]
    pub partition_metrics: Option<bool>,
    /// How the log is written: text, or json for an object a line [default: text]
    #[arg(long, env = "TIDEMARK_LOG_FORMAT", value_name = "FORMAT", hide_possible_values = true)]
    pub log_format: Option<crate::log::Format>,
    /// Send offsets and lags to Graphite: graphiteHost=HOST,graphitePort=2003,graphitePrefix=…,graphiteReportPeriod=30
    #[arg(long, alias = "pluginsArgs", env = "TIDEMARK_GRAPHITE", value_name = "KEY=VALUE,…")]
    pub graphite: Option<PluginArguments>,
    /// Serve on this port of every interface, or of the host of --listen
    #[arg(long, help_heading = PREDECESSOR, hide_short_help = true)]
    pub port: Option<u16>,
    /// Its history is in NAME.db, and Tidemark's then goes into NAME.tidemark.db
    #[arg(long = "dbName", value_name = "NAME", help_heading = PREDECESSOR, hide_short_help = true)]
    pub db_name: Option<String>,
}

impl ServeFlags {
    /// For a command that takes only the settings file and the database.
    pub fn of_files(config: Option<PathBuf>, db: Option<String>) -> Self {
        Self { reach: ReachFlags { config, ..ReachFlags::default() }, db, ..Self::default() }
    }
}
