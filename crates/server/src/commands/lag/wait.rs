//! `tidemark wait`: waits for groups to catch up.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tidemark_core::{TargetOffsets, ThresholdResult, Thresholds};
use tidemark_notify::one_line;
use tidemark_types::formatting::format_duration;
use tidemark_types::{Millis, Name, SECOND};

use super::flags::WaitFlags;
use super::report::LagReport;
use super::source::LagSource;
use crate::commands::CommandError;
use crate::terminal::print_notice;

const CAUGHT_UP: Thresholds = Thresholds { lag: None, time_lag: Some(30 * SECOND), trouble: true };
const READ_INTERVAL: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

struct WaitState {
    /// `None` means the default: each group reaches its goal and is within [`CAUGHT_UP`].
    thresholds: Option<Thresholds>,
    /// The `as_of` of the first report. Only newer figures count, because these may be from before a deploy.
    first_as_of: Option<Option<Millis>>,
    goals: HashMap<(Name, Name), TargetOffsets>,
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
        match self.thresholds {
            Some(thresholds) => report.check_thresholds(thresholds),
            None => self.check_goals(report).unwrap_or(ThresholdResult::Within).max(report.check_thresholds(CAUGHT_UP)),
        }
    }

    fn check_goals(&mut self, report: &LagReport) -> Option<ThresholdResult> {
        let current = report.groups.iter().filter(|group| !group.summary.stale);
        let unmet = current.filter_map(|group| {
            let name = &group.summary.name;
            let partitions = group.partitions.as_deref()?;
            let goal = self
                .goals
                .entry((group.cluster.clone(), name.clone()))
                .or_insert_with(|| TargetOffsets::from_end_offsets(partitions));
            let pending = goal.first_unreached(partitions)?;
            Some(ThresholdResult::Over(format!(
                "group `{name}` has not yet read the records that were in partition {} of {} when the wait began",
                pending.partition, pending.topic
            )))
        });
        unmet.max()
    }
}
