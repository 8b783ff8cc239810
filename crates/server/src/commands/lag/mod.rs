//! `tidemark lag` and `tidemark wait`: groups' figures in a terminal or a script, from a cluster or from a server.

mod flags;
mod report;
mod source;
mod wait;

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use tidemark_adapters::offset_monitor::{find_group, print as offset_monitor};
use tidemark_core::{Standing, Thresholds};
use tidemark_notify::one_line;

use self::flags::Format;
pub use self::flags::{LagFlags, WaitFlags};
use self::source::{Look, Source};
pub use self::wait::wait;
use super::{Failure, is_read, print, remark};

pub fn run(flags: &LagFlags) -> Result<(), Failure> {
    if flags.format() == Format::OffsetMonitor {
        return print_as_predecessor(flags);
    } else if flags.predecessor.are_given() {
        return Err(Failure::Usage(anyhow!(
            "--topics, --sumPart, --onlyOffsets and --formatLagOutput are for KafkaOffsetMonitor's table"
        )));
    }
    let mut source = Source::open(&flags.subject, flags.with_partitions())?;
    if let Some(every) = flags.watch {
        return watch(&mut source, flags, Duration::from_millis(every.0 as u64));
    }
    let look = source.look()?;
    show(&look, flags, true)?;
    look.notices.iter().for_each(|notice| remark(one_line(notice)));
    match look.standing(flags.thresholds.get()) {
        Standing::Within => Ok(()),
        Standing::Unknown(why) => Err(Failure::Unknown(why)),
        Standing::Over(why) => Err(Failure::Over(why)),
    }
}

/// Returns whether anyone still reads it.
fn show(look: &Look, flags: &LagFlags, is_first: bool) -> Result<bool, Failure> {
    Ok(is_read(match flags.format() {
        Format::Json => serde_json::to_string(look)?,
        Format::Csv => report::csv(look, flags.with_partitions(), is_first)?,
        Format::Table | Format::OffsetMonitor => report::tables(look),
    })?)
}

/// A failed look takes the place of the table, so that old figures never stay on the screen.
fn watch(source: &mut Source, flags: &LagFlags, every: Duration) -> Result<(), Failure> {
    let (redraws, mut shown) = (flags.format() == Format::Table && std::io::stdout().is_terminal(), None);
    loop {
        let (began, look) = (Instant::now(), source.look());
        if redraws {
            println!(
                "\x1b[H\x1b[2J{:.0}, every {}\n",
                jiff::Timestamp::now(),
                tidemark_types::words::duration(every.as_millis() as i64)
            );
        }
        match look {
            Ok(look) if !redraws && look.unseen.is_empty() && shown == Some(look.as_of) => {}
            Ok(look) if !show(&look, flags, shown.replace(look.as_of).is_none())? => return Ok(()),
            Ok(_) => {}
            Err(error) if source::is_lasting(&error) => return Err(error.into()),
            Err(error) => remark(format_args!("error: {}", one_line(&error.to_string()))),
        }
        std::thread::sleep(every.saturating_sub(began.elapsed()));
    }
}

fn print_as_predecessor(flags: &LagFlags) -> Result<(), Failure> {
    let usage =
        || Failure::Usage(anyhow!("KafkaOffsetMonitor's table is of one --group, once, straight from a cluster"));
    if flags.thresholds.get() != Thresholds::default() {
        return Err(Failure::Usage(anyhow!("KafkaOffsetMonitor's table has no thresholds; choose another --output")));
    }
    let ([name], None, Source::Cluster { mut glance, .. }) =
        (&flags.subject.group[..], flags.watch, Source::open(&flags.subject, true)?)
    else {
        return Err(usage());
    };
    let snapshot = glance.look().map_err(anyhow::Error::msg)?;
    let group = find_group(&snapshot, name, flags.subject.reach.storage());
    // Its table has no way to say that something is missing.
    let gap = match group {
        Some(group) => group.summary.error.as_ref(),
        None => snapshot.observation.cluster.notices.iter().find(|notice| tidemark_core::hides_groups(notice)),
    };
    match group.and_then(|group| {
        offset_monitor::table(&snapshot, (name, &group.unpacked()), &flags.predecessor.options(), one_line)
    }) {
        Some(table) => print(table)?,
        None if gap.is_none() => remark(format_args!("no topics for group {}", one_line(name))),
        None => {}
    }
    gap.map_or(Ok(()), |cause| Err(anyhow!("not all of `{name}` can be read: {cause}").into()))
}

impl Look {
    /// Dormant groups count only if they were asked for by name, and so does a group with nothing to measure.
    fn standing(&self, thresholds: Thresholds) -> Standing {
        if thresholds == Thresholds::default() {
            return Standing::Within;
        }
        let of_groups = self.groups.iter().filter(|group| self.is_by_name || !group.summary.dormant).map(|group| {
            let about = |why: String| format!("group `{}`: {why}", group.summary.name);
            match thresholds.judge(&group.summary) {
                Standing::Over(why) => Standing::Over(about(why)),
                Standing::Unknown(why) => Standing::Unknown(about(why)),
                Standing::Within if self.is_by_name && group.summary.totals.lag.is_none() => {
                    Standing::Unknown(about("it has no commits".to_owned()))
                }
                Standing::Within => Standing::Within,
            }
        });
        let unseen = self.unseen.iter().map(|why| Standing::Unknown(why.clone()));
        // Of equal weight, the first is the worst group.
        of_groups.chain(unseen).min_by_key(|standing| std::cmp::Reverse(standing.weight())).unwrap_or(Standing::Within)
    }
}
