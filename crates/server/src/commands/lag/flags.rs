use clap::{Args, ValueEnum};
use tidemark_adapters::offset_monitor::print::Options;
use tidemark_core::Thresholds;

use crate::cli::{PREDECESSOR, ReachFlags};
use crate::commands::remote::RemoteFlags;
use crate::settings::values::{Ago, Span};

const LIMITS: &str = "Thresholds";

/// Which groups, and where to ask about them.
#[derive(Args)]
pub struct Subject {
    /// Only this group, with its partitions; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub group: Vec<String>,
    /// Which of the settings' or the server's clusters
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub reach: ReachFlags,
    #[command(flatten)]
    pub remote: RemoteFlags,
}

#[derive(Args)]
pub struct ThresholdFlags {
    /// The most lag that a group may have
    #[arg(long, value_name = "OFFSETS", value_parser = clap::value_parser!(i64).range(0..), help_heading = LIMITS)]
    max_lag: Option<i64>,
    /// The longest that a record may have waited
    #[arg(long, value_name = "DURATION", help_heading = LIMITS)]
    max_time_lag: Option<Ago>,
    /// No group may have a status worse than ok
    #[arg(long, help_heading = LIMITS)]
    healthy: bool,
}

impl ThresholdFlags {
    pub fn get(&self) -> Thresholds {
        Thresholds { lag: self.max_lag, time_lag: self.max_time_lag.map(|ago| ago.0), trouble: self.healthy }
    }
}

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "\
Exit status: 0 within the thresholds, 3 over one, 4 if that cannot be told; 1 on a failure, 2 on bad flags.

Examples:
  tidemark lag --brokers localhost:9092
  tidemark lag --url https://lag.example --group billing --max-time-lag 5m"
)]
pub struct LagFlags {
    #[command(flatten)]
    pub subject: Subject,
    /// Show the partitions of every group
    #[arg(long)]
    partitions: bool,
    /// [default: table, or offset-monitor with that program's flags]
    #[arg(long, short)]
    output: Option<Format>,
    /// Look again and again, every 5s unless given
    #[arg(long, short, value_name = "DURATION", num_args = 0..=1, default_missing_value = "5s", conflicts_with = "ThresholdFlags")]
    pub watch: Option<Span>,
    #[command(flatten)]
    pub thresholds: ThresholdFlags,
    #[command(flatten)]
    pub predecessor: PredecessorFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    OffsetMonitor,
}

#[derive(Args)]
#[group(conflicts_with_all = ["ThresholdFlags", "watch"])]
pub struct PredecessorFlags {
    /// Only these topics
    #[arg(long, value_name = "TOPIC,…", help_heading = PREDECESSOR, hide_short_help = true)]
    topics: Option<String>,
    /// One row for each topic
    #[arg(long = "sumPart", value_name = "BOOL", ignore_case = true, help_heading = PREDECESSOR, hide_short_help = true)]
    sum_part: Option<bool>,
    /// No header, and no brokers
    #[arg(long = "onlyOffsets", value_name = "BOOL", ignore_case = true, help_heading = PREDECESSOR, hide_short_help = true)]
    only_offsets: Option<bool>,
    /// Commas in the lag
    #[arg(long = "formatLagOutput", value_name = "BOOL", ignore_case = true, help_heading = PREDECESSOR, hide_short_help = true)]
    format_lag_output: Option<bool>,
}

impl PredecessorFlags {
    pub fn options(&self) -> Options {
        Options {
            topics: self
                .topics
                .iter()
                .flat_map(|topics| topics.split(','))
                .map(|topic| topic.trim().to_owned())
                .collect(),
            sum_partitions: self.sum_part == Some(true),
            only_offsets: self.only_offsets == Some(true),
            group_digits: self.format_lag_output == Some(true),
        }
    }

    pub fn are_given(&self) -> bool {
        self.topics.is_some() || self.sum_part.or(self.only_offsets).or(self.format_lag_output).is_some()
    }
}

impl LagFlags {
    pub fn with_partitions(&self) -> bool {
        self.partitions || !self.subject.group.is_empty()
    }

    /// `--zk` with `--group` is the least that KafkaOffsetMonitor took.
    pub fn format(&self) -> Format {
        let uses_own_flags = self.watch.is_some() || self.partitions || self.thresholds.get() != Thresholds::default();
        let is_as_it_was = self.subject.reach.zk.is_some() && self.subject.group.len() == 1 && !uses_own_flags;
        self.output.unwrap_or(if is_as_it_was || self.predecessor.are_given() {
            Format::OffsetMonitor
        } else {
            Format::Table
        })
    }
}

#[derive(Args)]
#[command(args_override_self = true, mut_arg("group", |group| group.required(true).help("The group; may be repeated")), after_help = "\
With no threshold, it waits until each group has read all that was there when the wait began, is healthy, and is at
most 30s behind. Exit status: 0 once that is so; at the timeout 3, or 4 if it could not be told.")]
pub struct WaitFlags {
    #[command(flatten)]
    pub subject: Subject,
    /// When to give up
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    pub timeout: Span,
    #[command(flatten)]
    pub thresholds: ThresholdFlags,
}
