//! `tidemark lag` and `tidemark wait`: the lag of groups for a terminal or a script, from a cluster or a server.

mod flags;
mod offset_monitor;
mod render;
mod report;
mod source;
mod wait;

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use tidemark_core::ThresholdResult;
use tidemark_notify::one_line;

use self::flags::Format;
pub use self::flags::{LagFlags, WaitFlags};
use self::report::LagReport;
use self::source::LagSource;
pub use self::wait::wait;
use super::CommandError;
use crate::terminal::{print_if_open, print_notice};

pub fn run(flags: &LagFlags) -> Result<(), CommandError> {
    if flags.format() == Format::OffsetMonitor {
        return offset_monitor::print_table(flags);
    } else if flags.offset_monitor.is_any_set() {
        return Err(CommandError::Usage(anyhow!(
            "--topics, --sumPart, --onlyOffsets and --formatLagOutput work only with --output offset-monitor"
        )));
    }
    let mut source = LagSource::open(&flags.target, flags.with_partitions())?;
    if let Some(interval) = flags.watch {
        return watch(&mut source, flags, Duration::from_millis(interval.0 as u64));
    }
    let report = source.read()?;
    print_report(&report, flags, true)?;
    report.notices.iter().for_each(|notice| print_notice(one_line(notice)));
    match report.check_thresholds(flags.thresholds.get()) {
        ThresholdResult::Within => Ok(()),
        ThresholdResult::Unknown(reason) => Err(CommandError::Undetermined(reason)),
        ThresholdResult::Over(reason) => Err(CommandError::OverThreshold(reason)),
    }
}

/// Returns false if the reader has closed standard output.
fn print_report(report: &LagReport, flags: &LagFlags, is_first: bool) -> Result<bool, CommandError> {
    Ok(print_if_open(match flags.format() {
        Format::Json => serde_json::to_string(report)?,
        Format::Csv => render::csv(report, flags.with_partitions(), is_first)?,
        Format::Table | Format::OffsetMonitor => render::tables(report),
    })?)
}

/// On a terminal, an error replaces the table, so that old figures never stay on the screen.
fn watch(source: &mut LagSource, flags: &LagFlags, interval: Duration) -> Result<(), CommandError> {
    let redraws = flags.format() == Format::Table && std::io::stdout().is_terminal();
    let mut printed_as_of = None;
    loop {
        let started = Instant::now();
        let result = source.read();
        if redraws {
            println!(
                "\x1b[H\x1b[2J{:.0}, every {}\n",
                jiff::Timestamp::now(),
                tidemark_types::formatting::format_duration(interval.as_millis() as i64)
            );
        }
        match result {
            Ok(report) if !redraws && report.missing_reasons.is_empty() && printed_as_of == Some(report.as_of) => {}
            Ok(report) => {
                let is_first = printed_as_of.replace(report.as_of).is_none();
                if !print_report(&report, flags, is_first)? {
                    return Ok(());
                }
            }
            Err(error) if error.is_permanent() => return Err(error.into()),
            Err(error) => print_notice(format_args!("error: {}", one_line(&error.to_string()))),
        }
        std::thread::sleep(interval.saturating_sub(started.elapsed()));
    }
}
