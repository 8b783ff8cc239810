//! Numbers. Zero, no commit and unknown each look different, and an inexact figure says so.

use leptos::prelude::*;
use tidemark_types::{Certainty, Millis, Totals, words};

use super::text;
use crate::time::Zone;

fn titled(class: &'static str, shown: String, title: String) -> AnyView {
    view! { <span class=class title=title>{shown}</span> }.into_any()
}

fn emphasis(figure: i64) -> &'static str {
    if figure == 0 { "quiet" } else { "" }
}

pub fn unknown() -> AnyView {
    text("absent", "unknown")
}

pub fn none() -> AnyView {
    text("quiet", "–")
}

pub fn no_commit() -> AnyView {
    text("absent", "no commit")
}

pub fn count(figure: Option<i64>) -> AnyView {
    figure.map_or_else(unknown, |figure| titled(emphasis(figure), words::compact(figure), words::exact(figure)))
}

pub fn tally(figure: u32) -> AnyView {
    count(Some(figure.into()))
}

/// A count of something that should not be.
pub fn faults(figure: u32) -> AnyView {
    if figure == 0 { tally(0) } else { text("bad", words::exact(figure.into())) }
}

/// Never rounded.
pub fn offset(figure: Option<i64>) -> AnyView {
    figure.map_or_else(unknown, |figure| text("mono", figure.to_string()))
}

pub fn rate(per_second: Option<f64>) -> AnyView {
    per_second
        .map_or_else(unknown, |rate| text(if rate == 0.0 { "quiet" } else { "" }, format!("{}/s", words::rate(rate))))
}

fn missing_total(totals: &Totals) -> AnyView {
    if totals.unknown_partitions > 0 || totals.partition_count == 0 { unknown() } else { no_commit() }
}

pub fn total_lag(totals: &Totals) -> AnyView {
    match totals.lag {
        Some(lag) if totals.uncounted_partitions() > 0 => {
            let title = format!(
                "at least {}: {} unknown or without a commit",
                words::exact(lag),
                words::count(totals.uncounted_partitions(), "partition")
            );
            titled("", format!("≥ {}", words::compact(lag)), title)
        }
        Some(_) => count(totals.lag),
        None => missing_total(totals),
    }
}

pub fn total_backlog(totals: &Totals) -> AnyView {
    if totals.unknown_partitions > 0 { unknown() } else { backlog(totals.backlog, totals.exact) }
}

pub fn backlog(records: Option<i64>, exact: bool) -> AnyView {
    match records.filter(|_| !exact) {
        Some(bound) => titled(
            "",
            format!("≤ {}", words::compact(bound)),
            format!("at most {} readable records", words::exact(bound)),
        ),
        None => count(records),
    }
}

pub fn total_time_lag(totals: &Totals) -> AnyView {
    totals.time_lag_ms.map_or_else(none, |_| time_lag(totals.time_lag_ms, totals.time_lag_certainty))
}

pub fn time_lag(wait: Option<Millis>, certainty: Option<Certainty>) -> AnyView {
    let Some(wait) = wait else { return unknown() };
    let (mark, title) = match certainty {
        Some(Certainty::Estimate) => ("≈ ", "Estimated from the record's own timestamp"),
        Some(Certainty::LowerBound) => ("≥ ", "At least this long: its arrival was not seen"),
        _ => ("", "How long the oldest unread record has waited"),
    };
    let wait = if mark.is_empty() { wait } else { wait / 1_000 * 1_000 };
    titled(
        if mark.is_empty() { emphasis(wait) } else { "" },
        format!("{mark}{}", words::duration(wait)),
        title.to_owned(),
    )
}

/// How long before `now`, with the moment itself on hover.
pub fn ago(at: Option<Millis>, now: Millis, suffix: &str) -> AnyView {
    at.map_or_else(none, |at| titled("", format!("{}{suffix}", words::duration(now - at)), Zone::get().moment(at)))
}
