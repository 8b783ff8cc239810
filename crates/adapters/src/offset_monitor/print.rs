//! The table that KafkaOffsetMonitor's print-once program writes.

use tidemark_core::Snapshot;
use tidemark_types::Group;
use tidemark_types::formatting::format_exact;

use super::json::leader_brokers;
use super::{Row, owner_text, rows};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The topics to show. Empty means all.
    pub topics: Vec<String>,
    pub sum_partitions: bool,
    pub only_offsets: bool,
    pub group_digits: bool,
}

/// Returns `None` if the table has no rows. `sanitize` makes a name safe to print.
pub fn table(
    snapshot: &Snapshot,
    (name, group): (&str, &Group),
    options: &Options,
    sanitize: impl Fn(&str) -> String,
) -> Option<String> {
    let is_wanted =
        |row: &Row<'_>| options.topics.is_empty() || options.topics.iter().any(|topic| **topic == *row.partition.topic);
    let rows = Vec::from_iter(rows(group).filter(is_wanted));
    let name = sanitize(name);
    rows.first()?;
    let format_lag = |lag: i64| if options.group_digits { format_exact(lag) } else { lag.to_string() };
    let (header, lines): (_, Vec<_>) = if options.sum_partitions {
        let topic_line = |rows: &[Row<'_>]| {
            let sum = |figure: fn(&Row<'_>) -> i64| rows.iter().map(figure).fold(0, i64::saturating_add);
            let offset = sum(|row| row.offset).to_string();
            let log_size = sum(|row| row.log_size).to_string();
            format_topic_row([&name, &rows[0].partition.topic, &offset, &log_size, &format_lag(sum(|row| row.lag))])
        };
        let topics = rows.chunk_by(|left, right| left.partition.topic == right.partition.topic);
        (format_topic_row(["Group", "Topic", "Offset", "logSize", "Lag"]), topics.map(topic_line).collect())
    } else {
        let partition_line = |row: &Row<'_>| {
            let owner = owner_text(group.summary.kind, row.partition.owner.as_deref());
            let [number, offset, log_size] =
                [row.partition.partition.into(), row.offset, row.log_size].map(|figure| figure.to_string());
            format_partition_row([
                &name,
                &row.partition.topic,
                &number,
                &offset,
                &log_size,
                &format_lag(row.lag),
                &sanitize(owner.as_deref().unwrap_or("none")),
            ])
        };
        (
            format_partition_row(["Group", "Topic", "Pid", "Offset", "logSize", "Lag", "Owner"]),
            rows.iter().map(partition_line).collect(),
        )
    };
    let brokers =
        leader_brokers(snapshot, &rows).map(|broker| format!("\n{}\t{}", broker.id, sanitize(&broker.address())));
    Some(match options.only_offsets {
        true => lines.join("\n"),
        false => format!("\n{header}\n{}\n\nBrokers{}", lines.join("\n"), String::from_iter(brokers)),
    })
}

fn format_partition_row([group, topic, partition, offset, log_size, lag, owner]: [&str; 7]) -> String {
    format!("{group:<15}\t{topic:<40}\t{partition:<3}\t{offset:<15}\t{log_size:<15}\t{lag:<15}\t{owner}")
}

fn format_topic_row([group, topic, offset, log_size, lag]: [&str; 5]) -> String {
    format!("{group:<15}\t{topic:<40}\t{offset:<15}\t{log_size:<15}\t{lag:<15}")
}
