//! The page that deletes several unused groups together.

use leptos::prelude::*;
use tidemark_types::{ChangeRequest, GroupSummary, Groups, GroupsQuery, ListedGroup, Sort};

use crate::api_resource::ApiResource;
use crate::backend::{self, ServerInfo};
use crate::layout;
use crate::navigator::{Navigator, Params, cluster_params, paths};
use crate::pages::shown_cluster;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choice, filter, pager, paging};
use crate::widgets::form::{button, submit};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, figures, fragment, heading, link, name, nothing, text};

pub const PAGE: Page = Page { path: paths::CLEAN_UP, view: page, navigation: Navigation::Hidden };

/// The selected groups. They are stored by name, so that the selection survives a change of the list.
type Selection = RwSignal<Vec<String>>;

fn query(params: &Params) -> GroupsQuery {
    let (offset, limit) = paging(params);
    GroupsQuery {
        cluster: params.text("cluster"),
        q: params.text("q"),
        unused: true,
        sort: Sort::Name,
        offset,
        limit,
        ..GroupsQuery::default()
    }
}

fn page() -> AnyView {
    let navigator = Navigator::get();
    let selection = Selection::default();
    let groups = ApiResource::new(move || query(&navigator.params()), backend::groups);
    let title = || "Clean up".to_owned();
    let up = Signal::stored(navigator.link(paths::CHANGES, Params::default()));
    let cluster = Memo::new(move |_| navigator.params().text("cluster"));
    Effect::new(move || {
        cluster.track();
        selection.set(Vec::new());
    });
    let list = groups.main_view("skeleton-list", move |groups, server_info| list_view(groups, server_info, selection));
    layout::page(
        title,
        groups.server_info(),
        fragment([heading(Some(("Changes", up)), title, block("tools", [filter("Filter by group or topic")])), list]),
    )
}

fn list_view(groups: &Groups, server_info: &ServerInfo, selection: Selection) -> AnyView {
    let navigator = Navigator::get();
    let cluster = shown_cluster(server_info);
    if server_info.clusters.len() > 1 && navigator.params().text("cluster").is_none() {
        return cluster_choice(server_info);
    }
    let unused_groups = &groups.groups;
    if unused_groups.is_empty() && navigator.params().flag("q") {
        return fragment([no_match(&["q"]), selection_tools(&cluster, Vec::new(), selection)]);
    }
    if unused_groups.is_empty() {
        return empty(
            "No dead groups",
            "A group is listed here when it has had no member and no commit for --dormant-after (one day by default).",
        );
    }
    let columns = [
        column("Delete", "action"),
        column("Group", "row-title"),
        column("Alert", ""),
        column("Team", ""),
        column("Lag", "number"),
        column("Topics", "spaced description"),
    ];
    let may_change = |group: &GroupSummary| {
        server_info
            .access
            .changeable
            .iter()
            .any(|(name, team)| *name == cluster && (team.is_none() || *team == group.team))
    };
    let rows = unused_groups.iter().map(|ListedGroup { summary, .. }| {
        let cells = [
            if may_change(summary) { checkbox(summary.name.to_string(), selection) } else { nothing() },
            link(navigator.group_link(&cluster, &summary.name), name(&summary.name)),
            if summary.dormant { figures::none() } else { text("warn", "firing") },
            summary.team.as_deref().map_or_else(figures::none, |team| text("", team)),
            figures::total_lag(&summary.totals),
            text("muted", summary.topics.join(", ")),
        ];
        row(&summary.name, cells)
    });
    let deletable: Vec<_> = unused_groups
        .iter()
        .filter(|group| may_change(&group.summary))
        .map(|group| group.summary.name.to_string())
        .collect();
    let advice = text(
        "muted",
        format!(
            "The unused groups of cluster {cluster}. A deleted group can be restored from the audit log. Deleting a group closes its alerts, and tells their receivers."
        ),
    );
    fragment([
        advice,
        table("cards wrapping", "Dead groups", &columns, rows),
        pager(groups.total),
        selection_tools(&cluster, deletable, selection),
    ])
}

/// `listed` are the groups on this page that the user may delete. The selection also has those of other pages and filters.
fn selection_tools(cluster: &str, listed: Vec<String>, selection: Selection) -> AnyView {
    let navigator = Navigator::get();
    let delete_params = cluster_params(cluster).append("action", "delete_group");
    let preview = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let names = selection.get_untracked();
        if (1..=ChangeRequest::MAX_GROUPS).contains(&names.len()) {
            let params = names.iter().fold(delete_params.clone(), |params, name| params.append("name", name));
            navigator.navigate_to(&navigator.link(paths::CHANGE, params));
        }
    };
    let count = move || match selection.read().len() {
        count if count > ChangeRequest::MAX_GROUPS => {
            text("bad", format!("{count} selected, but one change can have at most {}", ChangeRequest::MAX_GROUPS))
        }
        count => text("muted", format!("{count} selected")),
    };
    let is_hidden = listed.is_empty();
    let select_all = button("Select all", move || {
        selection.update(|selection| {
            selection.retain(|name| !listed.contains(name));
            selection.extend(listed.iter().cloned());
        })
    });
    view! {
        <form class="tools" hidden=move || is_hidden && selection.read().is_empty() on:submit=preview>
            {select_all} {button("Select none", move || selection.set(Vec::new()))} {submit("Preview deletion")} {count}
        </form>
    }
    .into_any()
}

/// Asks for a cluster, because a change applies to only one.
fn cluster_choice(server_info: &ServerInfo) -> AnyView {
    let choices = server_info
        .clusters
        .iter()
        .map(|cluster| choice(cluster.name.to_string(), cluster_params(&cluster.name), false));
    fragment([text("muted", "Groups are deleted on one cluster at a time."), block("choices", choices)])
}

fn checkbox(group: String, selection: Selection) -> AnyView {
    let label = format!("Delete {group}");
    let checked_group = group.clone();
    let toggle = move |event| {
        selection.update(|selection| {
            selection.retain(|name| *name != group);
            selection.extend(event_target_checked(&event).then(|| group.clone()));
        });
    };
    view! { <input type="checkbox" aria-label=label prop:checked=move || selection.get().contains(&checked_group) on:change=toggle /> }.into_any()
}
