//! Chosen groups on a screen that nobody touches for weeks.

use leptos::prelude::*;
use tidemark_types::{Groups, GroupsQuery, ListedGroup, Status, words};

use super::overview;
use crate::address::{Address, Params, paths};
use crate::backend;
use crate::charts::sparkline::sparkline;
use crate::frame::{self, Freshness};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::choice;
use crate::widgets::notice::empty;
use crate::widgets::{block, figures, link, name, nothing, row_link, several, status, text};

pub const PAGE: Page = Page { path: paths::WALL, view: page, navigation: Navigation::Link("Wall") };

/// A wall is always of the present, and begins with the worst.
fn query(params: &Params) -> GroupsQuery {
    overview::query(&params.clone().without(&["at", "page"]))
}

fn page() -> AnyView {
    let address = Address::get();
    let groups = Live::new(move || query(&address.params()), backend::groups);
    let freshness = Freshness::new(groups.contact());
    let tiles = groups.main_view("of-list", move |groups, _| {
        tiles(groups, freshness.contact().is_some_and(|contact| freshness.age(&contact).expired))
    });
    let full_screen = |_| {
        document().document_element().and_then(|root| root.request_fullscreen().ok());
    };
    let heading = view! {
        <h1>{move || overview::title(&address.params())}</h1>
        <div class="tools">
            {chooser()}
            <button type="button" on:click=full_screen>"Full screen"</button>
            <a class="button up" href=move || address.link(paths::OVERVIEW, address.params())>"Leave"</a>
        </div>
    };
    frame::wall(freshness, heading.into_any(), tiles)
}

/// The first group that is added narrows the wall to the chosen ones.
fn chooser() -> AnyView {
    let (address, input) = (Address::get(), NodeRef::<leptos::html::Input>::new());
    let add = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        if let Some(input) = input.get_untracked() {
            address.change(false, |params| params.and("group", input.value()));
            input.set_value("");
        }
    };
    let clear =
        move || address.params().flag("group").then(|| choice("Show all", address.params().without(&["group"]), false));
    view! { <form on:submit=add><input type="text" required aria-label="Group to choose" placeholder="Group name" node_ref=input /> <button>"Choose"</button></form> {clear} }.into_any()
}

/// Once the figures have `expired`, no tile keeps its verdict.
fn tiles(groups: &Groups, expired: bool) -> AnyView {
    if groups.groups.is_empty() && groups.missing.is_empty() {
        return empty("No groups", "No group fits this wall.");
    }
    let missing = groups.missing.iter().map(|group| {
        let class = format!("tile {}", Status::Unknown.css_classes());
        let content = several([name(group), status(Status::Unknown), text("reason", "there is no such group")]);
        view! { <div class=class>{content}</div> }.into_any()
    });
    let unshown = groups.total as usize - groups.groups.len();
    let overview = Address::get().link(paths::OVERVIEW, Address::get().params());
    let more = if unshown > 0 {
        block("pager", [link(overview, text("", format!("and {} that rank lower", words::count(unshown, "group"))))])
    } else {
        nothing()
    };
    several([block("tiles", missing.chain(groups.groups.iter().map(|group| tile(group, expired)))), more])
}

fn tile(group: &ListedGroup, expired: bool) -> AnyView {
    let summary = &group.summary;
    let (verdict, reason) =
        if expired { (Status::Unknown, "no current reading") } else { (summary.status, summary.reason.as_str()) };
    let class = format!(
        "tile {}{}",
        verdict.css_classes(),
        if expired || summary.stale || summary.dormant { " faded" } else { "" }
    );
    let content = several([
        row_link(Address::get().group(&group.cluster, &summary.name), name(&summary.name)),
        status(verdict),
        block(
            "big",
            [
                figures::total_time_lag(&summary.totals),
                block("lag", [text("quiet", "lag "), figures::total_lag(&summary.totals)]),
            ],
        ),
        sparkline(&group.trend),
        text("reason", reason),
    ]);
    view! { <div class=class data-key=summary.name.to_string()>{content}</div> }.into_any()
}
