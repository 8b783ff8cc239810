//! The options of `kafka-consumer-groups --reset-offsets`, and Tidemark's own.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use tidemark_types::{Action, ChangeRequest};

use crate::cli::{Output, ReachFlags};
use crate::files::read_text;
use crate::settings::values::{Ago, Moment};

#[derive(Args)]
pub struct ResetFlags {
    #[command(flatten)]
    pub reach: ReachFlags,
    /// Which of the settings' clusters
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The database with the history, for --restore [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    pub db: Option<String>,
    /// The group; may be repeated
    #[arg(
        long,
        value_name = "NAME",
        required_unless_present = "undo",
        conflicts_with = "undo",
        allow_hyphen_values = true
    )]
    group: Vec<String>,
    /// A topic, or some of its partitions as in orders:0,3; may be repeated
    #[arg(long, value_name = "TOPIC[:P,…]", conflicts_with_all = ["all_topics", "undo"])]
    topic: Vec<String>,
    /// Every partition that the group has a commit for
    #[arg(long)]
    all_topics: bool,
    #[command(flatten)]
    pub aim: AimFlags,
    /// Make the change; without this it is only shown
    #[arg(long, conflicts_with = "dry_run")]
    pub execute: bool,
    /// Where to keep the old offsets [default: a new file in this folder]
    #[arg(long, value_name = "FILE")]
    pub undo_file: Option<PathBuf>,
    /// Print the new offsets as CSV, for --from-file
    #[arg(long, conflicts_with = "output")]
    pub export: bool,
    #[arg(long, default_value = "table")]
    pub output: Output,
    #[arg(long, hide = true)]
    dry_run: bool,
    #[arg(long, hide = true)]
    reset_offsets: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
#[command(next_help_heading = "Where to (one of these)")]
pub struct AimFlags {
    /// The oldest retained offset
    #[arg(long)]
    to_earliest: bool,
    /// The end
    #[arg(long)]
    to_latest: bool,
    /// Where it is, or the end where it has no commit; with --export, a backup
    #[arg(long)]
    to_current: bool,
    /// This offset, clamped to the log
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true)]
    to_offset: Option<i64>,
    /// So many offsets forward, or back
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    /// The first record of this time or later, such as 2026-01-31T08:00:00.000; UTC unless it has a zone
    #[arg(long, value_name = "MOMENT")]
    to_datetime: Option<Moment>,
    /// The same, so long ago: PT1H30M or 1h30m
    #[arg(long, value_name = "DURATION")]
    by_duration: Option<Ago>,
    /// The offsets of a CSV file: topic,partition,offset
    #[arg(long, value_name = "FILE")]
    from_file: Option<PathBuf>,
    /// Past the record that one partition is stuck on
    #[arg(long)]
    skip_record: bool,
    /// Where history shows that the group stood at this moment
    #[arg(long, value_name = "MOMENT")]
    restore: Option<Moment>,
    /// Back to the offsets of an undo file
    #[arg(long, value_name = "FILE")]
    pub undo: Option<PathBuf>,
    /// Delete the group's offsets on the topics named
    #[arg(long)]
    delete_offsets: bool,
    /// Delete the group
    #[arg(long)]
    delete_group: bool,
}

impl ResetFlags {
    pub fn moment(&self) -> Option<Moment> {
        self.aim.to_datetime.or(self.aim.restore)
    }

    pub fn request(&self, cluster: &str) -> Result<ChangeRequest> {
        let (aim, action) = (&self.aim, self.aim.action());
        let has_own_scope =
            matches!(action, Action::FromFile | Action::Restore | Action::DeleteOffsets | Action::DeleteGroup);
        ensure!(has_own_scope || self.all_topics || !self.topic.is_empty(), "give --topic or --all-topics");
        Ok(ChangeRequest {
            cluster: Some(cluster.to_owned()),
            groups: self.group.clone(),
            topics: self.topic.clone(),
            action,
            offset: aim.to_offset.or(aim.shift_by),
            at: self.moment().map(|moment| moment.at),
            duration_ms: aim.by_duration.map(|ago| ago.0),
            csv: aim.from_file.as_deref().map(read_text).transpose()?,
            change: None,
        })
    }
}

impl AimFlags {
    fn action(&self) -> Action {
        let chosen = [
            (self.to_earliest, Action::ToEarliest),
            (self.to_latest, Action::ToLatest),
            (self.to_offset.is_some(), Action::ToOffset),
            (self.shift_by.is_some(), Action::ShiftBy),
            (self.to_datetime.is_some(), Action::ToTime),
            (self.by_duration.is_some(), Action::ByDuration),
            (self.from_file.is_some(), Action::FromFile),
            (self.skip_record, Action::SkipRecord),
            (self.restore.is_some(), Action::Restore),
            (self.delete_offsets, Action::DeleteOffsets),
            (self.delete_group, Action::DeleteGroup),
        ];
        chosen.into_iter().find(|(is_chosen, _)| *is_chosen).map_or(Action::ToCurrent, |(_, action)| action)
    }
}
