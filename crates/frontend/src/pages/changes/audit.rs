//! The audit log, and the way from a change to its undoing.

use leptos::prelude::*;
use tidemark_types::{Audit, AuditEntry, AuditQuery, Outcome, Role, Symbol, Tone};

use super::moves;
use crate::address::{Address, Params, in_cluster, paths};
use crate::backend::{self, Situation};
use crate::frame;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::time::Zone;
use crate::widgets::controls::{going_back, link_button};
use crate::widgets::notice::{empty, sentence};
use crate::widgets::table::{column, row, table};
use crate::widgets::{Appearance, badge, block, facts, figures, heading, link, name, nothing, row_link, several, text};

pub const PAGE: Page = Page { path: paths::CHANGES, view: page, navigation: Navigation::Link("Changes") };

const SHOWN: u32 = 50;

fn query(params: &Params) -> AuditQuery {
    AuditQuery {
        id: params.text("id"),
        cluster: params.text("cluster"),
        group: params.text("group"),
        before: params.time("before"),
        limit: Some(SHOWN),
    }
}

fn page() -> AnyView {
    let address = Address::get();
    let log = Live::new(move || query(&address.params()), backend::audit);
    let title = move || {
        address.params().text("group").map_or_else(|| "Changes".to_owned(), |group| format!("Changes to {group}"))
    };
    let tools = log.view_if_found("of-nothing", move |_, situation| {
        let people = (situation.access.caller.role() == Some(Role::Admin))
            .then(|| link_button("People and tokens", address.link(paths::PEOPLE, Params::default())));
        let clean_up =
            link_button("Clean up dead groups", address.link(paths::CLEAN_UP, address.params().only(&["cluster"])));
        block("tools", [clean_up].into_iter().chain(people))
    });
    frame::page(
        title,
        log.contact(),
        several([heading(None, title, tools), block("current", [log.main_view("of-list", listing)])]),
    )
}

fn listing(Audit { entries }: &Audit, situation: &Situation) -> AnyView {
    let address = Address::get();
    match entries.as_slice() {
        [] => {
            return empty("Nothing yet", "Changes to offsets, silences and refusals appear here, with who made them.");
        }
        [entry] if address.params().flag("id") => return in_full(entry, may_undo(entry, situation)),
        _ => {}
    }
    let columns = [
        column("When", "lead"),
        column("Who", ""),
        column("Group", ""),
        column("What", "what"),
        column("Outcome", ""),
        column("Undo", "action"),
    ];
    let rows = entries.iter().map(|entry| {
        let particulars =
            [&entry.cause, &entry.comment].into_iter().flatten().map(|more| text("quiet", format!(" · {more}")));
        let group = entry
            .group
            .as_ref()
            .zip(entry.cluster.as_ref())
            .map(|(group, cluster)| link(address.group(cluster, group), name(group)));
        let cells = [
            row_link(
                address.link(paths::CHANGES, Params::default().and("id", &entry.id)),
                text("", Zone::get().moment(entry.at)),
            ),
            name(&entry.who),
            group.or_else(|| entry.group.as_deref().map(name)).unwrap_or_else(figures::none),
            several([text("", entry.what.clone())].into_iter().chain(particulars)),
            outcome(entry.outcome),
            undo(entry).filter(|_| may_undo(entry, situation)).unwrap_or_else(nothing),
        ];
        row(&entry.id, cells)
    });
    several([
        table("cards prose", "Audit log", &columns, rows),
        going_back(&entries.iter().map(|entry| entry.at).collect::<Vec<_>>(), SHOWN),
    ])
}

fn outcome(outcome: Outcome) -> AnyView {
    let appearance = match outcome {
        Outcome::Done => Appearance(Tone::Neutral, Symbol::Check),
        Outcome::Refused => Appearance(Tone::Warning, Symbol::Pause),
        Outcome::Partial | Outcome::Unconfirmed => Appearance(Tone::Warning, Symbol::TriangleUp),
        Outcome::Failed => Appearance(Tone::Critical, Symbol::Cross),
    };
    badge(appearance, outcome.key())
}

/// An entry does not say whose its group is now, so the preview has the last word.
fn may_undo(entry: &AuditEntry, situation: &Situation) -> bool {
    situation.access.changeable.iter().any(|(cluster, _)| entry.cluster.as_ref() == Some(cluster))
}

fn undo(entry: &AuditEntry) -> Option<AnyView> {
    let plan = entry.plan.as_ref().filter(|_| entry.outcome.can_be_undone())?;
    let params = in_cluster(entry.cluster.as_deref()?).and("name", &plan.group).and("undo", &entry.id);
    Some(link_button("Undo", Address::get().link(paths::CHANGE, params)))
}

pub fn entry_in_full(entry: &AuditEntry) -> AnyView {
    in_full(entry, true)
}

fn in_full(entry: &AuditEntry, may_change: bool) -> AnyView {
    let group = entry.group.as_ref().zip(entry.cluster.as_ref());
    let particulars = [
        Some(("Outcome", outcome(entry.outcome))),
        Some(("When", text("", Zone::get().moment(entry.at)))),
        Some(("Who", text("", &*entry.who))),
        entry.comment.clone().map(|comment| ("Comment", text("", comment))),
    ];
    let tools = undo(entry).filter(|_| may_change).into_iter().chain(group.map(|(group, cluster)| {
        link_button("Open the group", Address::get().link(paths::GROUP, in_cluster(cluster).and("name", group)))
    }));
    block(
        "plan",
        [
            entry.plan.as_ref().map_or_else(|| text("sentence", sentence(&entry.what)), moves::title),
            facts("particulars", particulars.into_iter().flatten()),
            entry.cause.as_ref().map_or_else(nothing, |cause| block("banner alarm", [text("", sentence(cause))])),
            entry.plan.as_ref().map_or_else(nothing, moves::moves),
            block("tools", tools),
        ],
    )
}
