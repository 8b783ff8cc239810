//! What is firing, who was told, and what is silenced.

pub mod backtest;
mod lists;
mod receivers;
mod silences;

use leptos::prelude::*;
use tidemark_types::{Alerts, AlertsQuery, Rights, Role};

use crate::act::Act;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choice, going_back, link_button};
use crate::widgets::notice::empty;
use crate::widgets::{block, heading, nothing, section, several, text};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::ALERTS, view: page, navigation: Navigation::Link("Alerts") };

const SHOWN: u32 = 50;

fn query(params: &Params) -> AlertsQuery {
    let limit = params.number("rows").unwrap_or(SHOWN).clamp(1, 1_000);
    AlertsQuery {
        cluster: params.text("cluster"),
        group: None,
        team: params.text("team"),
        before: params.time("before"),
        limit: Some(limit),
    }
}

fn page() -> AnyView {
    let (address, silencing, testing) = (Address::get(), Act::new(), Act::new());
    let alerts = Live::new(move || query(&address.params()), backend::alerts);
    let title = move || {
        address.params().text("team").map_or_else(|| "Alerts".to_owned(), |team| format!("Alerts of team {team}"))
    };
    let try_out = link_button("Backtest a rule", address.link(paths::BACKTEST, Params::default()));
    let content = several([
        heading(None, title, block("tools", [try_out])),
        alerts.main_view("of-panel", |alerts, situation| several([refusals(alerts), open(alerts, situation.now)])),
        section(
            "Silences",
            nothing(),
            several([
                alerts.view_if_found("of-nothing", move |alerts, _| silences::table(&alerts.silences, silencing)),
                alerts.view_if_found("of-nothing", move |_, situation| {
                    if situation.access.caller.role() >= Some(Role::Operator) {
                        silences::full_form(silencing)
                    } else {
                        text("quiet", "It takes an operator to add one.")
                    }
                }),
                silencing.outcome(),
            ]),
        ),
        alerts.view_if_found("of-list", move |alerts, situation| {
            several([
                section("Past", nothing(), past(alerts, situation.now)),
                section(
                    "Receivers",
                    nothing(),
                    several([testing.outcome(), receivers::receivers(&alerts.receivers, testing)]),
                ),
                section("Rules", nothing(), lists::rules(&alerts.rules)),
            ])
        }),
    ]);
    // Alerts are current when the figures are not: that is one of the things they tell.
    frame::page(title, alerts.contact(), block("current", [content]))
}

fn refusals(alerts: &Alerts) -> AnyView {
    let refusal = |cause| {
        block(
            "banner warning",
            [text("", format!("A changed file is refused, and its old version stays in force: {cause}"))],
        )
    };
    several(alerts.refused_files.iter().map(refusal))
}

fn open(alerts: &Alerts, now: i64) -> AnyView {
    let list = |title, listed: &[_], total: u32| {
        let more = (total as usize > listed.len()).then(|| {
            choice(
                format!("{} of {total}; show more", listed.len()),
                Address::get().params().with("rows", 1_000),
                false,
            )
        });
        section(title, more.unwrap_or_else(nothing), lists::alerts(title, listed, now, true))
    };
    several([
        match alerts.firing.as_slice() {
            [] => {
                empty("Nothing is firing", "An alert appears here once its rule's condition has held for long enough.")
            }
            firing => list("Firing", firing, alerts.firing_total),
        },
        if alerts.pending.is_empty() { nothing() } else { list("Pending", &alerts.pending, alerts.pending_total) },
    ])
}

fn past(alerts: &Alerts, now: i64) -> AnyView {
    let params = Address::get().params();
    let past = match alerts.past.as_deref() {
        None => return empty("Unknown", "The store cannot be read."),
        Some([]) if !params.flag("before") => {
            return empty("None", "No alert has ended within the history that is kept.");
        }
        Some(past) => past,
    };
    let ends: Vec<_> = past.iter().filter_map(|alert| alert.resolved_at).collect();
    several([lists::alerts("Past", past, now, true), going_back(&ends, query(&params).limit.unwrap_or(SHOWN))])
}

/// A group's alerts, the rules that apply to it, and who gets paged.
pub fn of_group(alerts: Live<Alerts>, rights: Live<Rights>) -> AnyView {
    let silencing = Act::new();
    let lists = alerts.view_if_found("of-panel", move |alerts, situation| {
        let own: Vec<_> =
            alerts.firing.iter().chain(&alerts.pending).chain(alerts.past.iter().flatten().take(5)).cloned().collect();
        several([
            if own.is_empty() { nothing() } else { lists::alerts("Alerts of this group", &own, situation.now, false) },
            lists::rules(&alerts.rules),
            silences::table(&alerts.silences, silencing),
        ])
    });
    let form = rights.view_if_found("of-nothing", move |rights, _| {
        if rights.may_silence { silences::group_form(silencing) } else { nothing() }
    });
    section("Alerts", nothing(), several([lists, form, silencing.outcome()]))
}
