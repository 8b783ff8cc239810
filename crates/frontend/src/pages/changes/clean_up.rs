//! Long-dead groups, to be deleted together.

use leptos::prelude::*;
use tidemark_types::{GroupSummary, Groups, GroupsQuery, ListedGroup, Sort};

use crate::address::{Address, Params, in_cluster, paths};
use crate::backend::{self, Situation};
use crate::frame;
use crate::live::Live;
use crate::pages::shown_cluster;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choice, filter, pager, paging};
use crate::widgets::form::{button, submit};
use crate::widgets::notice::empty;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, figures, heading, link, name, nothing, several, text};

pub const PAGE: Page = Page { path: paths::CLEAN_UP, view: page, navigation: Navigation::Hidden };

/// By name, so that a tick stays with its group when the list changes under it.
type Chosen = RwSignal<Vec<String>>;

fn query(params: &Params) -> GroupsQuery {
    let (offset, limit) = paging(params);
    GroupsQuery {
        cluster: params.text("cluster"),
        q: params.text("q"),
        dormant: true,
        sort: Sort::Name,
        offset,
        limit,
        ..GroupsQuery::default()
    }
}

fn page() -> AnyView {
    let (address, chosen) = (Address::get(), Chosen::default());
    let groups = Live::new(move || query(&address.params()), backend::groups);
    let (title, up) = (|| "Clean up".to_owned(), Signal::stored(address.link(paths::CHANGES, Params::default())));
    let list = groups.main_view("of-list", move |groups, situation| listing(groups, situation, chosen));
    frame::page(
        title,
        groups.contact(),
        several([heading(Some(("Changes", up)), title, block("tools", [filter("Filter by group or topic")])), list]),
    )
}

fn listing(groups: &Groups, situation: &Situation, chosen: Chosen) -> AnyView {
    let (address, cluster) = (Address::get(), shown_cluster(situation));
    if situation.clusters.len() > 1 && address.params().text("cluster").is_none() {
        return cluster_choice(situation);
    }
    let own = &groups.groups;
    if own.is_empty() {
        return empty(
            "No dead groups",
            "A group is listed here once it is dormant: with no member and no commit for a day, unless set otherwise.",
        );
    }
    let columns = [
        column("Delete", "action"),
        column("Group", "lead"),
        column("Team", ""),
        column("Lag", "number"),
        column("Topics", "apart what"),
    ];
    let may_change = |group: &GroupSummary| {
        situation
            .access
            .changeable
            .iter()
            .any(|(name, team)| *name == cluster && (team.is_none() || *team == group.team))
    };
    let rows = own.iter().map(|ListedGroup { summary, .. }| {
        let cells = [
            if may_change(summary) { tick(summary.name.to_string(), chosen) } else { nothing() },
            link(address.group(&cluster, &summary.name), name(&summary.name)),
            summary.team.as_deref().map_or_else(figures::none, |team| text("", team)),
            figures::total_lag(&summary.totals),
            text("quiet", summary.topics.join(", ")),
        ];
        row(&summary.name, cells)
    });
    let shown: Vec<_> =
        own.iter().filter(|group| may_change(&group.summary)).map(|group| group.summary.name.to_string()).collect();
    let (all, place) = (shown.clone(), in_cluster(&cluster).and("action", "delete_group"));
    let go = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let names: Vec<_> = shown.iter().filter(|name| chosen.get_untracked().contains(name)).collect();
        if !names.is_empty() {
            address.go(&address
                .link(paths::CHANGE, names.into_iter().fold(place.clone(), |params, name| params.and("name", name))));
        }
    };
    let tools = (!all.is_empty()).then(|| view! { <form class="tools" on:submit=go>{button("Choose all", move || chosen.set(all.clone()))} {submit("Preview their deletion")}</form> });
    let advice = text(
        "quiet",
        format!("The dormant groups of cluster {cluster}. A deleted group can be brought back from the audit log."),
    );
    several([advice, table("cards prose", "Dead groups", &columns, rows), pager(groups.total), tools.into_any()])
}

/// A change is made on one cluster.
fn cluster_choice(situation: &Situation) -> AnyView {
    let choices =
        situation.clusters.iter().map(|cluster| choice(cluster.name.to_string(), in_cluster(&cluster.name), false));
    several([text("quiet", "Groups are deleted on one cluster at a time."), block("choices", choices)])
}

fn tick(group: String, chosen: Chosen) -> AnyView {
    let (label, read) = (format!("Delete {group}"), group.clone());
    let toggle = move |event| {
        chosen.update(|chosen| {
            chosen.retain(|name| *name != group);
            chosen.extend(event_target_checked(&event).then(|| group.clone()));
        });
    };
    view! { <input type="checkbox" aria-label=label prop:checked=move || chosen.get().contains(&read) on:change=toggle /> }.into_any()
}
