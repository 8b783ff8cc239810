//! The table that its print-once program wrote.

use tidemark_core::Snapshot;
use tidemark_types::Group;
use tidemark_types::words::exact;

use super::json::leaders;
use super::{Row, owner_text, rows};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// None means all.
    pub topics: Vec<String>,
    pub sum_partitions: bool,
    pub only_offsets: bool,
    pub group_digits: bool,
}

/// `None` if there is no row. `plain` makes a name safe to print.
pub fn table(
    snapshot: &Snapshot,
    (name, group): (&str, &Group),
    options: &Options,
    plain: impl Fn(&str) -> String,
) -> Option<String> {
    let is_wanted =
        |row: &Row<'_>| options.topics.is_empty() || options.topics.iter().any(|topic| **topic == *row.partition.topic);
    let (rows, name) = (Vec::from_iter(rows(group).filter(is_wanted)), plain(name));
    rows.first()?;
    let lag = |lag: i64| if options.group_digits { exact(lag) } else { lag.to_string() };
    let (header, lines): (_, Vec<_>) = if options.sum_partitions {
        let of_topic = |rows: &[Row<'_>]| {
            let sum = |figure: fn(&Row<'_>) -> i64| rows.iter().map(figure).fold(0, i64::saturating_add);
            let (offset, log_size) = (sum(|row| row.offset).to_string(), sum(|row| row.log_size).to_string());
            summed_line([&name, &rows[0].partition.topic, &offset, &log_size, &lag(sum(|row| row.lag))])
        };
        let topics = rows.chunk_by(|one, other| one.partition.topic == other.partition.topic);
        (summed_line(["Group", "Topic", "Offset", "logSize", "Lag"]), topics.map(of_topic).collect())
    } else {
        let of_partition = |row: &Row<'_>| {
            let owner = owner_text(group.summary.kind, row.partition.owner.as_deref());
            let [number, offset, log_size] =
                [row.partition.partition.into(), row.offset, row.log_size].map(|figure| figure.to_string());
            line([
                &name,
                &row.partition.topic,
                &number,
                &offset,
                &log_size,
                &lag(row.lag),
                &plain(owner.as_deref().unwrap_or("none")),
            ])
        };
        (line(["Group", "Topic", "Pid", "Offset", "logSize", "Lag", "Owner"]), rows.iter().map(of_partition).collect())
    };
    let brokers = leaders(snapshot, &rows).map(|broker| format!("\n{}\t{}", broker.id, plain(&broker.address())));
    Some(match options.only_offsets {
        true => lines.join("\n"),
        false => format!("\n{header}\n{}\n\nBrokers{}", lines.join("\n"), String::from_iter(brokers)),
    })
}

fn line([group, topic, partition, offset, log_size, lag, owner]: [&str; 7]) -> String {
    format!("{group:<15}\t{topic:<40}\t{partition:<3}\t{offset:<15}\t{log_size:<15}\t{lag:<15}\t{owner}")
}

fn summed_line([group, topic, offset, log_size, lag]: [&str; 5]) -> String {
    format!("{group:<15}\t{topic:<40}\t{offset:<15}\t{log_size:<15}\t{lag:<15}")
}
