//! When a rule would have fired. The rule is in the URL, so that a trial can be passed around.

use leptos::prelude::*;
use tidemark_types::{Backtest, BacktestQuery, ClusterQuery, DAY, HOUR, Millis, words};

use super::lists;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::form::{form, labelled, select, submit};
use crate::widgets::notice::empty;
use crate::widgets::{block, heading, nothing, several, text};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::BACKTEST, view: page, navigation: Navigation::Under(paths::ALERTS) };

const EXAMPLE: &str =
    "[[rule]]\nname = \"slow\"\ngroups = [\".\"]\ntime_lag_above = \"2m\"\nfire_after = \"3 polls\"\n";
const SPANS: [Millis; 5] = [HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];

fn query(params: &Params) -> BacktestQuery {
    let rules = params.text("rules").filter(|rules| !rules.trim().is_empty());
    BacktestQuery { rules, cluster: params.text("cluster"), from: None, span: params.number("span"), to: None }
}

fn page() -> AnyView {
    let address = Address::get();
    let (title, up) = (|| "Backtest".to_owned(), Signal::stored(address.link(paths::ALERTS, Params::default())));
    let is_asked = Memo::new(move |_| address.params().flag("span"));
    let runs = RwSignal::new(0);
    let results = move || {
        Live::on_cue(move || query(&address.params()), backend::backtest, runs.into())
            .view("of-list", |result, situation| report(result, situation.now))
    };
    let content = several([
        heading(Some(("Alerts", up)), title, nothing()),
        editor(address, runs),
        (move || if is_asked.get() { untrack(results) } else { nothing() }).into_any(),
    ]);
    frame::page(title, Live::new(ClusterQuery::default, backend::teams).contact(), content)
}

fn editor(address: Address, runs: RwSignal<u32>) -> AnyView {
    let params = untrack(|| address.params());
    let written = if params.flag("span") { params.text("rules").unwrap_or_default() } else { EXAMPLE.to_owned() };
    let rules = view! { <textarea name="rules" rows="8" spellcheck="false" prop:value=written></textarea> }.into_any();
    let spans = SPANS.map(|span| (span.to_string(), words::duration(span))).into();
    let fields = [
        labelled("Rules, as in the settings; leave it empty for those in force", rules),
        select("Over the last", "span", spans, &params.text("span").unwrap_or_else(|| DAY.to_string())),
        submit("Run"),
    ];
    form("fields", fields, move |fields| {
        let asked = |params: Params| {
            params.with_optional("rules", fields.get("rules")).with_optional("span", fields.get("span"))
        };
        let before = untrack(|| address.params());
        if asked(before.clone()) == before { runs.update(|runs| *runs += 1) } else { address.change(false, asked) }
    })
}

fn report(result: &Backtest, now: Millis) -> AnyView {
    let Backtest { alerts, total, polls, groups } = result;
    let cut =
        if alerts.len() < *total as usize { format!(" The first {} are shown.", alerts.len()) } else { String::new() };
    let counts = (words::count(*total, "alert"), words::count(*polls, "poll"), words::count(*groups, "group"));
    let list = match (polls, groups, total) {
        (0, ..) => empty("No history", "Tidemark was not watching in this period."),
        (_, 0, _) => empty("No group matches", "The rules apply to none of the groups of this period."),
        (.., 0) => empty("It would have stayed quiet", "No condition held for long enough."),
        _ => lists::alerts("Would have fired", alerts, now, true),
    };
    several([block("sentence", [text("", format!("{} over {} of {}.{cut}", counts.0, counts.1, counts.2))]), list])
}
