//! The silences in force, and the forms that add one.

use leptos::prelude::*;
use tidemark_types::{DAY, ExpiryOrder, HOUR, MINUTE, Millis, Silence, SilenceOrder, SilenceScope, words};

use crate::act::Act;
use crate::address::Address;
use crate::backend;
use crate::time::Zone;
use crate::widgets::form::{Fields, button, form, input, select, submit};
use crate::widgets::table::{self, column, row};
use crate::widgets::{nothing, text};

const DURATIONS: [Millis; 6] = [15 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, DAY, 7 * DAY];

pub fn table(silences: &[Silence], act: Act) -> AnyView {
    if silences.is_empty() {
        return nothing();
    }
    let columns = [column("Silenced", "lead"), column("Until", ""), column("Comment", "what"), column("End", "action")];
    let rows = silences.iter().map(|silence| {
        let id = silence.id.to_string();
        let expire = move || {
            act.run(
                backend::expire_silence(ExpiryOrder { id: id.clone() }),
                |_| Ok("The silence has ended.".to_owned()),
            )
        };
        let cells = [
            text("", silence.scope.to_string()),
            text("", Zone::get().moment(silence.expires_at)),
            text("", format!("{} ({})", silence.comment, silence.created_by)),
            button("End now", expire),
        ];
        row(&silence.id, cells)
    });
    table::table("cards prose", "Silences", &columns, rows)
}

pub fn full_form(act: Act) -> AnyView {
    let names = [("Group", "group"), ("Team", "team"), ("Rule", "rule"), ("Cluster", "cluster")];
    let fields = names.map(|(label, name)| input(label, name, None, Some("any")));
    silence_form(act, fields.into(), |fields| SilenceScope {
        cluster: fields.get("cluster"),
        group: fields.get("group"),
        team: fields.get("team"),
        rule: fields.get("rule"),
    })
}

pub fn group_form(act: Act) -> AnyView {
    let address = Address::get();
    silence_form(act, Vec::new(), move |_| {
        let params = untrack(|| address.params());
        SilenceScope { cluster: params.text("cluster"), group: params.text("name"), ..SilenceScope::default() }
    })
}

fn silence_form(act: Act, names: Vec<AnyView>, scope: impl Fn(&Fields) -> SilenceScope + 'static) -> AnyView {
    let durations = DURATIONS.map(|span| (span.to_string(), words::duration(span))).into();
    let rest = [
        select("For", "duration", durations, &HOUR.to_string()),
        input("Comment", "comment", None, None),
        submit("Silence"),
    ];
    form("fields", names.into_iter().chain(rest), move |fields| {
        let duration_ms = fields.get("duration").and_then(|span| span.parse().ok()).unwrap_or(HOUR);
        let SilenceScope { cluster, group, team, rule } = scope(&fields);
        let order = SilenceOrder {
            cluster,
            group,
            team,
            rule,
            comment: fields.get("comment").unwrap_or_default(),
            duration_ms,
        };
        act.run(backend::silence(order), move |_| Ok(format!("Silenced for {}.", words::duration(duration_ms))));
    })
}
