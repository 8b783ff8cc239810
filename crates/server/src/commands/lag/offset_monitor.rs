//! `tidemark lag --output offset-monitor`: prints one group in KafkaOffsetMonitor's table format.

use anyhow::anyhow;
use tidemark_adapters::offset_monitor::find_group;
use tidemark_adapters::offset_monitor::print::table;
use tidemark_core::Thresholds;
use tidemark_notify::one_line;

use super::flags::LagFlags;
use super::source::{LagSource, missing_reasons};
use crate::commands::CommandError;
use crate::terminal::{print, print_notice};

pub fn print_table(flags: &LagFlags) -> Result<(), CommandError> {
    if flags.thresholds.get() != Thresholds::default() {
        return Err(CommandError::Usage(anyhow!(
            "KafkaOffsetMonitor's table has no thresholds; choose another --output"
        )));
    }
    let ([name], None, LagSource::Cluster { mut poller, .. }) =
        (&flags.target.group[..], flags.watch, LagSource::open(&flags.target, true)?)
    else {
        return Err(CommandError::Usage(anyhow!(
            "KafkaOffsetMonitor's table needs exactly one --group, and does not work with --watch or --url"
        )));
    };
    let snapshot = poller.snapshot()?;
    let group = find_group(&snapshot, name, flags.target.cluster_flags.preferred_storage());
    // The table cannot show that figures are missing, so missing figures make the command fail.
    let read_error = match group {
        Some(group) => group.summary.error.as_ref().map(ToString::to_string),
        None => missing_reasons(&snapshot.observation.cluster).into_iter().next(),
    };
    let options = flags.offset_monitor.options();
    match group.and_then(|group| table(&snapshot, (name, &group.unpack()), &options, one_line)) {
        Some(text) => print(text)?,
        None if read_error.is_none() => print_notice(format_args!("no topics for group {}", one_line(name))),
        None => {}
    }
    read_error.map_or(Ok(()), |cause| Err(anyhow!("not all of `{name}` can be read: {cause}").into()))
}
