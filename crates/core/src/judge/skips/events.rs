//! Turns the skips in a topic's partitions into events, one for each cause.

use tidemark_types::formatting::{format_count, format_exact};
use tidemark_types::{Event, EventKind, Millis, Name, Skip, SkipCause, SkippedRange};

use super::tracker::PartitionSkip;

/// The event itself lists every range.
const MAX_RANGES_IN_MESSAGE: usize = 3;

pub fn skip_events(group: &Name, topic: &Name, mut skips: Vec<PartitionSkip>, at: Millis) -> Vec<Event> {
    let kind_of = |skip: &PartitionSkip| (skip.cause, skip.certain);
    skips.sort_by_key(kind_of);
    let events = skips.chunk_by(|left, right| kind_of(left) == kind_of(right)).map(|alike| {
        let skip = Skip {
            cause: alike[0].cause,
            certain: alike[0].certain,
            records: alike.iter().map(|skip| skip.records).sum(),
            ranges: alike.iter().map(|skip| skip.range).collect(),
        };
        let event = Event::new(at, EventKind::Skip, describe_skip(topic, &skip));
        Event { group: Some(group.clone()), topic: Some(topic.clone()), skip: Some(skip), ..event }
    });
    events.collect()
}

fn describe_skip(topic: &str, Skip { cause, certain, records, ranges }: &Skip) -> String {
    let location = match ranges.as_slice() {
        [only] => format!("partition {}", only.partition),
        many => format_count(many.len(), "partition"),
    };
    let offsets =
        format_count(ranges.iter().fold(0_i64, |sum, range| sum.saturating_add(range.to - range.from)), "offset");
    let (what_happened, doubt) = match cause {
        SkipCause::Expired => {
            (format!("passed over {offsets} that retention had removed"), "a consumer read them just in time")
        }
        SkipCause::Reset => (
            format!("went forward by {offsets} with no member in the group"),
            "a member joined, read them and left between two polls",
        ),
        SkipCause::CommitDeleted => {
            ("was deleted, and the group shows no sign of reading from the start".to_owned(), READ_WITHOUT_COMMIT)
        }
        SkipCause::OutOfRange => ("had expired, and the next commit is at the end".to_owned(), READ_WITHOUT_COMMIT),
    };
    let fate = if *cause == SkipCause::Expired { "lost" } else { "skipped" };
    let doubt = if *certain { String::new() } else { format!(", unless {doubt}") };
    format!(
        "the commit on {location} of {topic} {what_happened}: {records} {fate} ({}){doubt}",
        describe_ranges(ranges)
    )
}

const READ_WITHOUT_COMMIT: &str = "it read them before its first commit";

fn describe_ranges(ranges: &[SkippedRange]) -> String {
    let describe = |range: &SkippedRange| {
        let offsets = match range.to - range.from {
            1 => format!("offset {}", format_exact(range.from)),
            _ => format!("offsets {} to {}", format_exact(range.from), format_exact(range.to - 1)),
        };
        if ranges.len() == 1 { offsets } else { format!("{offsets} of partition {}", range.partition) }
    };
    let more = ranges.len().checked_sub(MAX_RANGES_IN_MESSAGE).filter(|more| *more > 0);
    let listed = ranges.iter().take(MAX_RANGES_IN_MESSAGE).map(describe);
    Vec::from_iter(listed.chain(more.map(|more| format!("and {more} more")))).join(", ")
}
