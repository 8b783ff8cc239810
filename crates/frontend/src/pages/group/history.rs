//! The charts of a group, of a topic in it, or of one partition.

use leptos::prelude::*;
use tidemark_types::{Alerts, EventQuery, Events, HeatMapQuery, History, HistoryQuery, Millis, Point, formatting};

use super::group_name;
use crate::api_resource::ApiResource;
use crate::backend::{self, ServerInfo};
use crate::charts::heat::heat_map;
use crate::charts::lines::{Line, Unit};
use crate::charts::range::{self, POINTS, Range, Window};
use crate::charts::{self, Chart, Crosshair};
use crate::navigator::{Navigator, Params, paths};
use crate::time::Zone;
use crate::widgets::controls::choice;
use crate::widgets::notice::empty;
use crate::widgets::{block, fragment, nothing, section, text};

const MAX_MARKS: u32 = 200;

fn query(params: &Params) -> HistoryQuery {
    let range = Range::from_params(params);
    let topic = params.text("topic");
    let partition = params.number("partition").filter(|_| topic.is_some());
    HistoryQuery {
        cluster: params.text("cluster"),
        group: group_name(params),
        topic,
        partition,
        from: None,
        span: Some(range.span),
        to: range.to,
        points: POINTS,
    }
}

fn marked_events_query(params: &Params) -> EventQuery {
    let HistoryQuery { cluster, group, span, to, .. } = query(params);
    EventQuery { cluster, group: Some(group), span, to, worst: true, limit: Some(MAX_MARKS), ..EventQuery::default() }
}

pub fn history(alerts: ApiResource<Alerts>) -> AnyView {
    let navigator = Navigator::get();
    let crosshair = Crosshair::new();
    let history = ApiResource::new(move || query(&navigator.params()), backend::history);
    let marked_events = ApiResource::new(move || marked_events_query(&navigator.params()), backend::events);
    let charts = history.view_if_found("skeleton-charts", move |history, server_info| {
        charts(
            history,
            &marked_events.map_or_default(Events::clone),
            &alerts.map_or_default(firing_periods),
            server_info,
            crosshair,
        )
    });
    let tools = block(
        "tools",
        [
            (move || scope_choices(&navigator.params())).into_any(),
            range::presets(),
            (move || export(&navigator.params())).into_any(),
        ],
    );
    section("History", tools, fragment([charts, heat_map_panel(history, crosshair)]))
}

fn firing_periods(alerts: &Alerts) -> Vec<[Millis; 2]> {
    let fired = alerts.firing.iter().chain(alerts.past.iter().flatten());
    fired.filter_map(|alert| Some([alert.fired_at?, alert.resolved_at.unwrap_or(Millis::MAX)])).collect()
}

fn window(history: &History, server_info: &ServerInfo) -> Window {
    Range::from_params(&Navigator::get().params()).window(server_info.now, history.points.first().map(|point| point.at))
}

fn scope_choices(params: &Params) -> AnyView {
    let Some(topic) = params.text("topic") else { return nothing() };
    let partition = params.text("partition").map(|number| choice(format!("partition {number}"), params.clone(), true));
    let whole = choice("Whole group", params.clone().without(&["topic", "partition"]), false);
    block(
        "choices",
        [whole, choice(topic, params.clone().without(&["partition"]), partition.is_none())]
            .into_iter()
            .chain(partition),
    )
}

fn export(params: &Params) -> AnyView {
    let HistoryQuery { group, span, to, .. } = query(params);
    let params = params
        .clone()
        .only(&["cluster", "topic", "partition"])
        .append("group", group)
        .with_optional("span", span)
        .with_optional("to", to);
    view! { <a class="button" href=Navigator::get().link(paths::EXPORT, params) download="">"Export CSV"</a> }
        .into_any()
}

fn charts(
    history: &History,
    Events { events, left_out, .. }: &Events,
    alerts: &[[Millis; 2]],
    server_info: &ServerInfo,
    crosshair: Crosshair,
) -> AnyView {
    if history.points.is_empty() {
        return empty(
            "No samples in this range",
            "Tidemark was not polling the cluster then, or the group had no commit. Try a longer range.",
        );
    }
    let window = window(history, server_info);
    let chart =
        |title, note, lines| Chart { title, lines, window, gaps: &history.gaps, events, alerts, note }.view(crosshair);
    let charts = [
        chart("Lag", peak(history), Line::with_bounds("lag", Unit::Records, history, Point::highest_lag)),
        chart(
            "Time behind",
            nothing(),
            Line::with_bounds("oldest unread", Unit::Time, history, Point::highest_time_lag),
        ),
        chart(
            "Offsets",
            nothing(),
            vec![
                Line::from_history("committed", Unit::Offset, 0, history, |point| point.committed),
                Line::from_history("end", Unit::Offset, 1, history, |point| point.end),
            ],
        ),
        chart(
            "Rates",
            nothing(),
            vec![
                Line::from_offset_rate("consumed", 0, history, |point| point.committed),
                Line::from_offset_rate("produced", 1, history, |point| point.end),
            ],
        ),
    ];
    let cut_note = (*left_out > 0).then(|| {
        let others = formatting::format_count(*left_out, "other");
        text("muted", format!("The charts mark the {MAX_MARKS} worst events. Zoom in to see {others}."))
    });
    fragment(
        [charts::readout(crosshair, window, events.to_vec(), true), block("charts", charts)]
            .into_iter()
            .chain(cut_note),
    )
}

/// Shows the highest lag, as a link to the group at that time.
fn peak(history: &History) -> AnyView {
    let peak = history.points.iter().filter_map(Point::highest_lag).max_by_key(|(_, lag)| *lag);
    let Some((at, lag)) = peak.filter(|(_, lag)| *lag > 0) else { return nothing() };
    let navigator = Navigator::get();
    let label = format!("peak {} at {}", formatting::format_exact(lag), Zone::get().format_timestamp(at));
    view! { <a class="peak" href=navigator.link_with_query(navigator.params().at_time(Some(at)))>{text("", label)}</a> }
        .into_any()
}

/// The heat map. It is fetched after the first paint, because the server must read the samples of every partition.
fn heat_map_panel(history: ApiResource<History>, crosshair: Crosshair) -> AnyView {
    let navigator = Navigator::get();
    let shown_window = move || {
        let response = history.state()?.response?;
        Some(window(response.body.as_ref().ok()?, &response.server_info))
    };
    // The charts may have shrunk their window to the available history.
    let span = RwSignal::new(None);
    let hydrated = RwSignal::new(false);
    Effect::new(move || {
        span.set(shown_window().map(|window| (window.span() as u64).next_power_of_two() as i64));
        hydrated.maybe_update(|hydrated| !std::mem::replace(hydrated, true));
    });
    let heat_query = move || {
        let HistoryQuery { cluster, group, topic, to, span: requested_span, .. } = query(&navigator.params());
        let span = if to.is_none() { requested_span.min(span.get().or(requested_span)) } else { requested_span };
        HeatMapQuery { cluster, group, topic, from: None, span, to }
    };
    let panel = move || {
        ApiResource::new(heat_query, backend::heat_map).view_if_found("skeleton-heat-map", move |map, _| {
            let window = shown_window().filter(|_| !map.bands.is_empty());
            window.map_or_else(nothing, |window| heat_map(map, window, crosshair))
        })
    };
    (move || if hydrated.get() { untrack(panel) } else { block("skeleton skeleton-heat-map", []) }).into_any()
}
