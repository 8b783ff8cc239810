//! `tidemark wait`: waits for groups to catch up.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tidemark_core::{StartingCommits, TargetOffsets, ThresholdResult, Thresholds};
use tidemark_notify::one_line;
use tidemark_types::formatting::format_duration;
use tidemark_types::{Millis, Name, Partition, SECOND};

use super::flags::WaitFlags;
use super::report::{GroupLag, LagReport};
use super::source::LagSource;
use crate::commands::CommandError;
use crate::terminal::print_notice;

const CAUGHT_UP: Thresholds =
    Thresholds { lag: None, time_lag: Some(30 * SECOND), allows_expected_delay: true, trouble: true };
const READ_INTERVAL: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

struct WaitState {
    /// `None` means the default: each group reaches its goal and is within [`CAUGHT_UP`].
    thresholds: Option<Thresholds>,
    /// The `as_of` of the first report. Only newer figures count, because these may be from before a deploy.
    first_as_of: Option<Option<Millis>>,
    goals: HashMap<(Name, Name), (TargetOffsets, StartingCommits)>,
}

pub fn wait(flags: &WaitFlags) -> Result<(), CommandError> {
    let mut source = LagSource::open(&flags.target, true)?;
    let thresholds = Some(flags.thresholds.get()).filter(|thresholds| *thresholds != Thresholds::default());
    let mut state = WaitState { thresholds, first_as_of: None, goals: HashMap::new() };
    let started = Instant::now();
    let mut last_progress = started;
    loop {
        let result = match source.read() {
            Ok(report) => state.check(&report),
            Err(error) if error.is_permanent() => return Err(error.into()),
            Err(error) => ThresholdResult::Unknown(error.to_string()),
        };
        let waited = started.elapsed().as_millis() as Millis;
        let timeout_message = |reason| format!("not caught up after {}: {reason}", format_duration(flags.timeout.0));
        match result {
            ThresholdResult::Within => {
                break print_notice(format_args!("Caught up after {}.", format_duration(waited)));
            }
            ThresholdResult::Over(reason) if waited >= flags.timeout.0 => {
                return Err(CommandError::OverThreshold(timeout_message(reason)));
            }
            ThresholdResult::Unknown(reason) if waited >= flags.timeout.0 => {
                return Err(CommandError::Undetermined(timeout_message(reason)));
            }
            ThresholdResult::Over(reason) | ThresholdResult::Unknown(reason)
                if last_progress.elapsed() >= PROGRESS_INTERVAL =>
            {
                last_progress = Instant::now();
                print_notice(format_args!("Waiting: {}", one_line(&reason)));
            }
            _ => {}
        }
        std::thread::sleep(READ_INTERVAL);
    }
    Ok(())
}

impl WaitState {
    fn check(&mut self, report: &LagReport) -> ThresholdResult {
        if report.as_of <= *self.first_as_of.get_or_insert(report.as_of) {
            return ThresholdResult::Unknown(
                report
                    .missing_reasons
                    .first()
                    .map_or("no poll has ended since the wait began", String::as_str)
                    .to_owned(),
            );
        }
        let thresholds = self.thresholds.unwrap_or(CAUGHT_UP);
        let current = report.groups.iter().filter(|group| !group.summary.stale && thresholds.trouble);
        let unmet = current.filter_map(|group| self.find_unmet_goal(group, report.as_of?)).map(ThresholdResult::Over);
        unmet.fold(report.check_thresholds(thresholds), Ord::max)
    }

    /// With `--healthy` a commit need only move. By default it must reach the end that the log had at the start.
    fn find_unmet_goal(&mut self, GroupLag { cluster, summary, partitions }: &GroupLag, now: Millis) -> Option<String> {
        let (name, partitions) = (&summary.name, partitions.as_deref()?);
        let (ends, commits) = self
            .goals
            .entry((cluster.clone(), name.clone()))
            .or_insert_with(|| (TargetOffsets::from_end_offsets(partitions), StartingCommits::new(partitions)));
        let place = |partition: &Partition| format!("partition {} of {}", partition.partition, partition.topic);
        Some(match self.thresholds {
            Some(_) => {
                let place = place(commits.first_unmoved(partitions)?);
                format!("the commit of group `{name}` on {place} has not moved since the wait began")
            }
            None => {
                let place = place(ends.first_unreached(partitions, summary, now)?);
                format!("group `{name}` has not yet read the records that were in {place} when the wait began")
            }
        })
    }
}
