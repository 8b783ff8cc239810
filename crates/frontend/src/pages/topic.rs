//! One topic: who reads it, how far behind they are, and where its partitions live.

use leptos::prelude::*;
use tidemark_types::{TopicDetail, TopicHistory, TopicHistoryQuery, TopicQuery, TopicReader};

use super::shown_cluster;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::charts::lines::{FAINT, Line, Unit};
use crate::charts::range::{self, Range};
use crate::charts::{Chart, Crosshair};
use crate::frame;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{pager, paging};
use crate::widgets::notice::empty;
use crate::widgets::places::places;
use crate::widgets::table::{Row, column, row, table};
use crate::widgets::{block, facts, figures, heading, name, nothing, row_link, section, several, status, text};

pub const PAGE: Page = Page { path: paths::TOPIC, view: page, navigation: Navigation::Under(paths::TOPICS) };

/// The style sheet's colours for lags. The groups after these, which lag least, share a faint one.
const LAG_COLOURS: [u8; 6] = [0, 2, 3, 4, 5, 6];
const POINTS: u32 = 300;

fn query(params: &Params) -> TopicQuery {
    let (offset, limit) = paging(params);
    TopicQuery { cluster: params.text("cluster"), name: params.text("name").unwrap_or_default(), offset, limit }
}

fn history_query(params: &Params) -> TopicHistoryQuery {
    let (TopicQuery { cluster, name, .. }, range) = (query(params), Range::of(params));
    TopicHistoryQuery { cluster, name, from: None, span: Some(range.span), to: range.to, points: Some(POINTS) }
}

fn page() -> AnyView {
    let (address, crosshair) = (Address::get(), Crosshair::new());
    let detail = Live::new(move || query(&address.params()), backend::topic);
    let history = Live::new(move || history_query(&address.params()), backend::topic_history);
    let title = move || query(&address.params()).name;
    let up = Signal::derive(move || address.link(paths::TOPICS, address.params().only(&["cluster"])));
    let content = several([
        heading(Some(("Topics", up)), title, nothing()),
        detail.main_view("of-panel", |topic, _| summary(topic)),
        section(
            "History",
            block("tools", [range::presets()]),
            history.view_if_found("of-panel", move |history, situation| chart(history, situation, crosshair)),
        ),
        detail.view_if_found("of-list", tables),
    ]);
    frame::page(title, detail.contact(), content)
}

fn summary(TopicDetail { summary, .. }: &TopicDetail) -> AnyView {
    let figures = [
        ("Written", figures::rate(summary.produce_rate)),
        ("Retained", figures::count(summary.retained)),
        ("Partitions", figures::tally(summary.partition_count)),
        ("Under-replicated", figures::faults(summary.under_replicated)),
        ("Leaderless", figures::faults(summary.leaderless)),
    ];
    block("card", [facts("totals", figures)])
}

fn chart(history: &TopicHistory, situation: &Situation, crosshair: Crosshair) -> AnyView {
    let Some(first) = history.produced.points.first() else {
        return empty("No samples in this range", "Tidemark was not watching then. Try a longer range.");
    };
    let window = Range::of(&Address::get().params()).window(situation.now, Some(first.at));
    let mut lags: Vec<_> = history
        .groups
        .iter()
        .map(|group| Line::of(&group.name, Unit::Records, FAINT, &group.history, |point| point.whole()?.lag_max))
        .collect();
    if lags.len() > LAG_COLOURS.len() {
        lags.sort_by_cached_key(|line| std::cmp::Reverse(line.points().map(|(_, lag)| lag).max()));
    } else {
        lags.sort_by_cached_key(|line| line.name.clone());
    }
    lags.iter_mut().zip(LAG_COLOURS).for_each(|(line, colour)| line.colour = colour);
    let remark = if lags.is_empty() { nothing() } else { text("quiet", "lag on the left, rate on the right") };
    let lines = lags.into_iter().chain([Line::rate_of("written", 1, &history.produced, |point| point.end)]).collect();
    let chart = Chart {
        title: "Lags and produce rate",
        lines,
        window,
        gaps: &history.produced.gaps,
        events: &[],
        alerts: &[],
        remark,
    };
    several([range::reading(crosshair, window, Vec::new(), false), block("tall", [chart.view(crosshair)])])
}

fn tables(topic: &TopicDetail, situation: &Situation) -> AnyView {
    let cluster = shown_cluster(situation);
    let (active, inactive): (Vec<_>, Vec<_>) = topic.groups.iter().partition(|group| group.active);
    let active = if active.is_empty() {
        empty("None", "No group is reading this topic now.")
    } else {
        readers("Active groups", &active, &cluster)
    };
    let inactive = if inactive.is_empty() {
        nothing()
    } else {
        section("Inactive groups", nothing(), readers("Inactive groups", &inactive, &cluster))
    };
    let partitions = several([places("Partitions", &topic.partitions, None), pager(topic.summary.partition_count)]);
    several([section("Active groups", nothing(), active), inactive, section("Partitions", nothing(), partitions)])
}

fn readers(label: &'static str, groups: &[&TopicReader], cluster: &str) -> AnyView {
    let columns = [
        column("Group", "lead wide"),
        column("Status", "verdict"),
        column("Time behind", "number figure"),
        column("Lag", "number figure"),
        column("Consumed", "number figure"),
    ];
    let rows = groups.iter().map(|group| {
        let cells = [
            row_link(Address::get().group(cluster, &group.name), name(&group.name)),
            status(group.status),
            figures::total_time_lag(&group.totals),
            figures::total_lag(&group.totals),
            figures::rate(group.totals.pace.consume_rate),
        ];
        Row { class: if group.stale { "faded" } else { "" }, ..row(&group.name, cells) }
    });
    table("cards", label, &columns, rows)
}
