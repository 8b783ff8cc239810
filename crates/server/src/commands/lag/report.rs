//! A look as tables for a person, or as CSV.

use anstyle::{AnsiColor, Style};
use tidemark_core::changes::as_text;
use tidemark_notify::one_line;
use tidemark_types::words::{duration, exact};
use tidemark_types::{Certainty, GroupSummary, Millis, Partition, Status};

use super::source::{Look, Seen};
use crate::commands::table::styled_table;

const UNKNOWN: &str = "-";

fn style(status: Status) -> Style {
    match status {
        Status::Ok => AnsiColor::Green.on_default(),
        Status::Unknown | Status::Abandoned => Style::new().dimmed(),
        _ if status < Status::FallingBehind => AnsiColor::Red.on_default().bold(),
        _ => AnsiColor::Yellow.on_default(),
    }
}

fn number(figure: Option<i64>) -> String {
    figure.map_or(UNKNOWN.to_owned(), exact)
}

fn behind(wait: Option<Millis>, certainty: Option<Certainty>) -> String {
    let hedge = match certainty {
        Some(Certainty::Estimate) => "~",
        Some(Certainty::LowerBound) => "≥",
        _ => "",
    };
    wait.map_or(UNKNOWN.to_owned(), |wait| format!("{hedge}{}", duration(wait)))
}

/// A table's row has no room to say how old a figure is, so a stale group shows none.
pub fn tables(look: &Look) -> String {
    if look.groups.is_empty() {
        return "There are no groups.".to_owned();
    }
    let is_of_many = look.groups.iter().any(|group| group.cluster != look.groups[0].cluster);
    let name = |group: &Seen| {
        if is_of_many { format!("{}/{}", group.cluster, group.summary.name) } else { group.summary.name.to_string() }
    };
    let rows = look.groups.iter().map(|group| (style(group.summary.status), group_row(name(group), &group.summary)));
    let groups = styled_table(["STATUS", "GROUP", "LAG", "BEHIND", "MEMBERS", "WHY"], 2..5, rows);
    let details = look.groups.iter().filter(|group| !group.summary.stale).filter_map(|group| {
        let rows = group.partitions.as_ref().filter(|partitions| !partitions.is_empty())?.iter();
        let header = ["STATUS", "TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "BEHIND", "OWNER"];
        let table =
            styled_table(header, 2..7, rows.map(|partition| (style(partition.status), partition_row(partition))));
        Some(if look.groups.len() > 1 {
            format!("\n\n{}\n{table}", one_line(&name(group)))
        } else {
            format!("\n\n{table}")
        })
    });
    [groups].into_iter().chain(details).collect()
}

fn group_row(name: String, group: &GroupSummary) -> [String; 6] {
    let totals = if group.stale { Default::default() } else { group.totals };
    let bound = if totals.uncounted_partitions() > 0 && totals.lag.is_some() { "≥" } else { "" };
    [
        format!("{}{}", group.status.label(), if group.dormant { " (dormant)" } else { "" }),
        name,
        format!("{bound}{}", number(totals.lag)),
        behind(totals.time_lag_ms, totals.time_lag_certainty),
        number(group.member_count.filter(|_| !group.stale).map(i64::from)),
        group.reason.clone(),
    ]
}

fn partition_row(partition: &Partition) -> [String; 8] {
    [
        partition.status.label(),
        partition.topic.to_string(),
        partition.partition.to_string(),
        number(partition.committed),
        number(partition.end),
        number(partition.lag),
        behind(partition.time_lag_ms, partition.time_lag_certainty),
        partition.owner.as_ref().map_or(UNKNOWN.to_owned(), ToString::to_string),
    ]
}

/// Unknown and stale figures are empty, and so is a sum that lacks a partition.
pub fn csv(look: &Look, by_partition: bool, with_header: bool) -> anyhow::Result<String> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let places: &[_] = if by_partition { &["topic", "partition", "owner"] } else { &[] };
    if with_header {
        let figures = ["status", "committed", "end", "lag", "backlog", "time_lag_ms", "reason"];
        table.write_record([&["time", "cluster", "group"], places, &figures].concat())?;
    }
    let time =
        look.as_of.map(jiff::Timestamp::from_millisecond).transpose()?.map(|at| format!("{at:.3}")).unwrap_or_default();
    for Seen { cluster, summary, partitions } in &look.groups {
        let mut write = |place: &[&str], status: Status, figures: [Option<i64>; 5], reason: &str| {
            let texts =
                [&time, &**cluster, &summary.name].into_iter().chain(place.iter().copied()).chain([status.key()]);
            let figures = figures
                .map(|figure| figure.filter(|_| !summary.stale).map(|figure| figure.to_string()).unwrap_or_default());
            table.write_record(
                texts.map(|text| as_text(text).into_owned()).chain(figures).chain([as_text(reason).into_owned()]),
            )
        };
        let sums = summary.totals.whole().copied().unwrap_or_default();
        if partitions.as_ref().is_none_or(Vec::is_empty) {
            write(
                &[""; 3][..places.len()],
                summary.status,
                [sums.committed, sums.end, sums.lag, sums.backlog, sums.time_lag_ms],
                &summary.reason,
            )?;
        }
        for at in partitions.iter().flatten() {
            let owner = at.owner.as_ref().map(ToString::to_string).unwrap_or_default();
            write(
                &[&at.topic, &at.partition.to_string(), &owner],
                at.status,
                [at.committed, at.end, at.lag, at.backlog, at.time_lag_ms],
                &at.reason,
            )?;
        }
    }
    Ok(String::from_utf8(table.into_inner()?)?.trim_end_matches('\n').to_owned())
}
