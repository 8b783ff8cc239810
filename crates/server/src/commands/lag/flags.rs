//! The flags of `tidemark lag` and `tidemark wait`.

use clap::{Args, ValueEnum};
use tidemark_adapters::offset_monitor::print::Options;
use tidemark_core::Thresholds;

use crate::commands::remote::RemoteFlags;
use crate::flags::{ClusterFlags, OFFSET_MONITOR_HEADING};
use crate::values::{NonNegativeDuration, PositiveDuration};

const THRESHOLDS_HEADING: &str = "Thresholds";

// The groups to report, and the cluster or server to read them from.
#[derive(Args)]
pub struct TargetFlags {
    /// Show only this group, with its partitions; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub group: Vec<String>,
    /// Cluster to use, if the settings or the server have several
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub cluster_flags: ClusterFlags,
    #[command(flatten)]
    pub remote: RemoteFlags,
}

#[derive(Args)]
pub struct ThresholdFlags {
    /// Maximum lag of a group, summed over its partitions
    #[arg(long, value_name = "OFFSETS", value_parser = clap::value_parser!(i64).range(0..), help_heading = THRESHOLDS_HEADING)]
    max_lag: Option<i64>,
    /// Maximum time that a record may have waited unread
    #[arg(long, value_name = "DURATION", help_heading = THRESHOLDS_HEADING)]
    max_time_lag: Option<NonNegativeDuration>,
    /// Require that no group has a status worse than ok
    #[arg(long, help_heading = THRESHOLDS_HEADING)]
    healthy: bool,
}

impl ThresholdFlags {
    pub fn get(&self) -> Thresholds {
        Thresholds {
            allows_expected_delay: false,
            lag: self.max_lag,
            time_lag: self.max_time_lag.map(|limit| limit.0),
            trouble: self.healthy,
        }
    }
}

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "\
Exit status:
  0  every group is within the thresholds
  1  the command failed
  2  the flags or the settings are wrong
  3  a group is over a threshold
  4  the figures do not show whether a group is over a threshold

Examples:
  tidemark lag --brokers localhost:9092
  tidemark lag --url https://lag.example --group billing --max-time-lag 5m"
)]
pub struct LagFlags {
    #[command(flatten)]
    pub target: TargetFlags,
    /// Show the partitions of every group
    #[arg(long)]
    partitions: bool,
    /// Output format [default: table, or offset-monitor if KafkaOffsetMonitor's flags are given]
    #[arg(long, short)]
    output: Option<Format>,
    /// Repeat at this interval, or every 5s if no interval is given
    #[arg(long, short, value_name = "DURATION", num_args = 0..=1, default_missing_value = "5s", conflicts_with = "ThresholdFlags")]
    pub watch: Option<PositiveDuration>,
    #[command(flatten)]
    pub thresholds: ThresholdFlags,
    #[command(flatten)]
    pub offset_monitor: OffsetMonitorFlags,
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
pub struct OffsetMonitorFlags {
    /// Show only these topics
    #[arg(long, value_name = "TOPIC,…", help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    topics: Option<String>,
    /// Sum the partitions, and print one row for each topic
    #[arg(long = "sumPart", value_name = "BOOL", ignore_case = true, help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    sum_part: Option<bool>,
    /// Omit the header and the list of brokers
    #[arg(long = "onlyOffsets", value_name = "BOOL", ignore_case = true, help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    only_offsets: Option<bool>,
    /// Print the lag with thousands separators
    #[arg(long = "formatLagOutput", value_name = "BOOL", ignore_case = true, help_heading = OFFSET_MONITOR_HEADING, hide_short_help = true)]
    format_lag_output: Option<bool>,
}

impl OffsetMonitorFlags {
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

    pub fn is_any_set(&self) -> bool {
        self.topics.is_some() || self.sum_part.or(self.only_offsets).or(self.format_lag_output).is_some()
    }
}

impl LagFlags {
    pub fn with_partitions(&self) -> bool {
        self.partitions || !self.target.group.is_empty()
    }

    /// `--zk` with one `--group` is KafkaOffsetMonitor's shortest command line, so it selects that program's table.
    pub fn format(&self) -> Format {
        let uses_own_flags = self.watch.is_some() || self.partitions || self.thresholds.get() != Thresholds::default();
        let is_offset_monitor_usage =
            self.target.cluster_flags.zk.is_some() && self.target.group.len() == 1 && !uses_own_flags;
        self.output.unwrap_or(if is_offset_monitor_usage || self.offset_monitor.is_any_set() {
            Format::OffsetMonitor
        } else {
            Format::Table
        })
    }
}

#[derive(Args)]
#[command(args_override_self = true, mut_arg("group", |group| group.required(true).help("Group to wait for; may be repeated")), after_help = "\
With no threshold, the command waits until each group has read every record that existed when the wait began, is
healthy, and is at most 30s behind.

Exit status:
  0  the groups have caught up
  3  a group had not caught up at the timeout
  4  at the timeout, the figures did not show whether the groups had caught up")]
pub struct WaitFlags {
    #[command(flatten)]
    pub target: TargetFlags,
    /// Maximum time to wait
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    pub timeout: PositiveDuration,
    #[command(flatten)]
    pub thresholds: ThresholdFlags,
}
