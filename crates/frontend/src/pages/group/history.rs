//! The charts of a group, of a topic in it, or of one partition.

use leptos::prelude::*;
use tidemark_types::{Alerts, Event, Events, HeatMapQuery, History, HistoryQuery, Millis, words};

use super::group_name;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::charts::heat::heat_map;
use crate::charts::lines::{Line, Unit};
use crate::charts::range::{self, POINTS, Range, Window};
use crate::charts::{Chart, Crosshair};
use crate::live::Live;
use crate::time::Zone;
use crate::widgets::controls::choice;
use crate::widgets::notice::empty;
use crate::widgets::{block, nothing, section, several, text};

fn query(params: &Params) -> HistoryQuery {
    let (range, topic) = (Range::of(params), params.text("topic"));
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

pub fn history(happenings: Live<Events>, alerts: Live<Alerts>) -> AnyView {
    let (address, crosshair) = (Address::get(), Crosshair::new());
    let history = Live::new(move || query(&address.params()), backend::history);
    let charts = history.view_if_found("of-charts", move |history, situation| {
        charts(history, &happenings.part(|found| found.events.clone()), &alerts.part(periods), situation, crosshair)
    });
    let tools = block(
        "tools",
        [
            (move || scope(&address.params())).into_any(),
            range::presets(),
            (move || export(&address.params())).into_any(),
        ],
    );
    section("History", tools, several([charts, heat(history, crosshair)]))
}

fn periods(alerts: &Alerts) -> Vec<[Millis; 2]> {
    let fired = alerts.firing.iter().chain(alerts.past.iter().flatten());
    fired.filter_map(|alert| Some([alert.fired_at?, alert.resolved_at.unwrap_or(Millis::MAX)])).collect()
}

fn window(history: &History, situation: &Situation) -> Window {
    Range::of(&Address::get().params()).window(situation.now, history.points.first().map(|point| point.at))
}

fn scope(params: &Params) -> AnyView {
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
        .and("group", group)
        .with_optional("span", span)
        .with_optional("to", to);
    view! { <a class="button" href=Address::get().link(paths::EXPORT, params) download="">"Export CSV"</a> }.into_any()
}

fn charts(
    history: &History,
    events: &[Event],
    alerts: &[[Millis; 2]],
    situation: &Situation,
    crosshair: Crosshair,
) -> AnyView {
    if history.points.is_empty() {
        return empty(
            "No samples in this range",
            "Tidemark was not watching then, or the group had no commit. Try a longer range.",
        );
    }
    let window = window(history, situation);
    let chart = |title, remark, lines| {
        Chart { title, lines, window, gaps: &history.gaps, events, alerts, remark }.view(crosshair)
    };
    let charts = [
        chart("Lag", peak(history), Line::with_bounds("lag", Unit::Records, history, |point| point.lag_max)),
        chart(
            "Time behind",
            nothing(),
            Line::with_bounds("oldest unread", Unit::Time, history, |point| point.time_lag_ms),
        ),
        chart(
            "Offsets",
            nothing(),
            vec![
                Line::of("committed", Unit::Offset, 0, history, |point| point.committed),
                Line::of("end", Unit::Offset, 1, history, |point| point.end),
            ],
        ),
        chart(
            "Rates",
            nothing(),
            vec![
                Line::rate_of("consumed", 0, history, |point| point.committed),
                Line::rate_of("produced", 1, history, |point| point.end),
            ],
        ),
    ];
    several([range::reading(crosshair, window, events.to_vec(), true), block("charts", charts)])
}

/// Leads to the group as it was then.
fn peak(history: &History) -> AnyView {
    let Some((lag, at)) =
        history.points.iter().filter_map(|point| Some((point.lag_max?, point.at))).max().filter(|(lag, _)| *lag > 0)
    else {
        return nothing();
    };
    let address = Address::get();
    let label = format!("peak {} at {}", words::exact(lag), Zone::get().second(at));
    view! { <a class="peak" href=address.here(address.params().with("at", at))>{text("", label)}</a> }.into_any()
}

/// It reads every partition's samples, so it is fetched after the first paint.
fn heat(history: Live<History>, crosshair: Crosshair) -> AnyView {
    let address = Address::get();
    let shown_window = move || {
        let answer = history.shown()?.answer?;
        Some(window(answer.body.as_ref().ok()?, &answer.situation))
    };
    // The charts may have shrunk their window to the history that there is.
    let span = RwSignal::new(None);
    let hydrated = RwSignal::new(false);
    Effect::new(move || {
        span.set(shown_window().map(|window| (window.span() as u64).next_power_of_two() as i64));
        hydrated.maybe_update(|hydrated| !std::mem::replace(hydrated, true));
    });
    let heat_query = move || {
        let HistoryQuery { cluster, group, topic, to, span: asked, .. } = query(&address.params());
        let span = if to.is_none() { asked.min(span.get().or(asked)) } else { asked };
        HeatMapQuery { cluster, group, topic, from: None, span, to }
    };
    let panel = move || {
        Live::new(heat_query, backend::heat_map).view_if_found("of-heat", move |map, _| {
            let window = shown_window().filter(|_| !map.bands.is_empty());
            window.map_or_else(nothing, |window| heat_map(map, window, crosshair))
        })
    };
    (move || if hydrated.get() { untrack(panel) } else { block("skeleton of-heat", []) }).into_any()
}
