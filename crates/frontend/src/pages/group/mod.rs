//! One group: the verdict, its history, its partitions and members, and what happened to it.

mod actions;
mod history;
mod members;
mod partitions;
mod verdict;

use leptos::prelude::*;
use tidemark_types::{AlertsQuery, EventQuery, GroupQuery, RightsQuery};

use super::{alerts, shown_cluster};
use crate::address::{Address, Params, paths};
use crate::charts::range::Range;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choices, filter, paging};
use crate::widgets::{block, events, heading, nothing, section, several, time_travel};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::GROUP, view: page, navigation: Navigation::Under(paths::OVERVIEW) };

fn group_name(params: &Params) -> String {
    params.text("name").unwrap_or_default()
}

fn query(params: &Params) -> GroupQuery {
    let (offset, limit) = paging(params);
    let by_member = params.text("by").as_deref() == Some("member");
    GroupQuery {
        cluster: params.text("cluster"),
        name: group_name(params),
        at: params.time("at"),
        q: params.text("q"),
        by_member,
        offset,
        limit,
    }
}

/// All that came before the end of the range: an incident may have begun before its start.
fn event_query(params: &Params) -> EventQuery {
    EventQuery {
        cluster: params.text("cluster"),
        group: Some(group_name(params)),
        from: None,
        to: params.time("before").or(Range::of(params).to),
        limit: Some(events::SHOWN),
    }
}

fn alerts_query(params: &Params) -> AlertsQuery {
    AlertsQuery { cluster: params.text("cluster"), group: Some(group_name(params)), ..AlertsQuery::default() }
}

fn page() -> AnyView {
    let address = Address::get();
    let detail = Live::new(move || query(&address.params()), backend::group);
    let happenings = Live::new(move || event_query(&address.params()), backend::events);
    let own_alerts = Live::new(move || alerts_query(&address.params()), backend::alerts);
    let rights = Live::new(
        move || RightsQuery { cluster: address.params().text("cluster"), group: group_name(&address.params()) },
        backend::rights,
    );
    let title = move || group_name(&address.params());
    let up = Signal::derive(move || address.link(paths::OVERVIEW, address.params().only(&["cluster", "at"])));
    let partition_tools = block(
        "tools",
        [
            filter("Filter by topic, owner, status or number"),
            choices("by", &[("", "By topic"), ("member", "By member")]),
        ],
    );
    let timeline = happenings.view("of-panel", move |found, situation| {
        events::timeline(&found.events, Some(&shown_cluster(situation)), Some(&title()))
    });
    let content = several([
        time_travel::banner(),
        heading(Some(("Groups", up)), title, block("tools", [time_travel::picker()])),
        detail.main_view("of-verdict", verdict::verdict),
        actions::actions(rights, detail, happenings),
        history::history(happenings, own_alerts),
        // The style sheet hides a section that has only its bar, as this has for a deleted group.
        section("Partitions", partition_tools, detail.view_if_found("of-list", partitions::partitions)),
        detail.view_if_found("of-nothing", members::members),
        alerts::of_group(own_alerts, rights),
        section("Events", nothing(), timeline),
    ]);
    frame::page(title, detail.contact(), content)
}
