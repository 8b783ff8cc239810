//! The first screen: what is broken, since when, and whether it is recovering.

use leptos::prelude::*;
use tidemark_types::{Groups, GroupsQuery, ListedGroup, Name, Sort, Status, words};

use super::teams::team_card;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::charts::sparkline::sparkline;
use crate::frame;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choice, filter, pager, paging};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::table::{Column, Row, column, table};
use crate::widgets::{block, figures, heading, name, nothing, row_link, several, status, text, time_travel};

pub const PAGE: Page = Page { path: paths::OVERVIEW, view: page, navigation: Navigation::Link("Groups") };

pub const FILTERS: [&str; 7] = ["q", "status", "dormant", "team", "no_team", "coordinator", "group"];
const SORTS: [(&str, Sort); 3] = [("name", Sort::Name), ("lag", Sort::Lag), ("time_lag", Sort::TimeLag)];

/// The clusters and names on show, in order, and the query that they answer.
type Order = StoredValue<(Vec<(Name, Name)>, Params)>;

pub fn query(params: &Params) -> GroupsQuery {
    let (offset, limit) = paging(params);
    GroupsQuery {
        cluster: params.text("cluster"),
        at: params.time("at"),
        q: params.text("q"),
        status: params.text("status").as_deref().and_then(Status::from_key),
        dormant: params.flag("dormant"),
        team: params.text("team"),
        no_team: params.flag("no_team"),
        coordinator: params.number("coordinator"),
        group: params.all("group"),
        sort: SORTS
            .iter()
            .find(|(key, _)| params.text("sort").as_deref() == Some(key))
            .map_or(Sort::Status, |(_, sort)| *sort),
        reverse: params.flag("reverse"),
        offset,
        limit,
        trend: true,
    }
}

pub fn title(params: &Params) -> String {
    match (params.text("team"), params.text("coordinator")) {
        (Some(team), _) => format!("Team {team}"),
        (_, Some(broker)) => format!("Groups on broker {broker}"),
        _ if params.flag("no_team") => "Groups with no team".to_owned(),
        _ => "Consumer groups".to_owned(),
    }
}

fn page() -> AnyView {
    let address = Address::get();
    let groups = Live::new(move || query(&address.params()), backend::groups);
    let order = Order::default();
    let wall = move || address.link(paths::WALL, address.params().without(&["at", "page", "rows"]));
    let tools = block(
        "tools",
        [
            filter("Filter by group or topic"),
            time_travel::picker(),
            view! { <a class="button" href=wall>"Open as wall"</a> }.into_any(),
        ],
    );
    let content = several([
        time_travel::banner(),
        heading(None, move || title(&address.params()), tools),
        groups.main_view("of-list", move |groups, situation| listing(groups, situation, order)),
    ]);
    frame::page(move || title(&address.params()), groups.contact(), content)
}

fn listing(groups: &Groups, situation: &Situation, order: Order) -> AnyView {
    let params = Address::get().params();
    let team = situation
        .teams
        .iter()
        .find(|team| params.text("team").as_deref() == Some(&team.name))
        .map_or_else(nothing, team_card);
    let body = match groups.groups.as_slice() {
        [] if groups.total > 0 || FILTERS.iter().any(|key| params.flag(key)) => no_match(&FILTERS),
        [] => empty(
            "No consumer groups",
            "Kafka answers, and has no groups that Tidemark may see. A group appears here as soon as a consumer joins it or commits.",
        ),
        listed => {
            let now = params.time("at").unwrap_or(situation.now);
            let show_cluster = situation.clusters.len() > 1 && params.text("cluster").is_none();
            table(
                "groups",
                "Consumer groups",
                &columns(&params),
                held_in_order(listed, &params, order).into_iter().map(|group| group_row(group, now, show_cluster)),
            )
        }
    };
    several([team, counts(groups, &params), body, pager(groups.total)])
}

/// Rows hold their places while the pointer or the focus is among them, so that a click lands where it was aimed.
fn held_in_order<'a>(groups: &'a [ListedGroup], params: &Params, order: Order) -> Vec<&'a ListedGroup> {
    let key = |group: &ListedGroup| (group.cluster.clone(), group.summary.name.clone());
    let (before, asked_before) = order.get_value();
    let is_in_use = || document().query_selector(".groups tbody:is(:hover, :focus-within)").ok().flatten().is_some();
    let mut groups: Vec<_> = groups.iter().collect();
    if cfg!(feature = "hydrate") && asked_before == *params && is_in_use() {
        groups.sort_by_cached_key(|group| before.iter().position(|held| *held == key(group)).unwrap_or(usize::MAX));
    }
    order.set_value((groups.iter().map(|group| key(group)).collect(), params.clone()));
    groups
}

fn counts(groups: &Groups, params: &Params) -> AnyView {
    let all = params.clone().without(&["status", "dormant", "page"]);
    let chip = |label: AnyView, count: u32, to: Params, chosen| {
        choice(several([label, text("count", words::exact(count.into()))]), to, chosen)
    };
    let total = groups.counts.iter().map(|count| count.count).sum::<u32>() + groups.dormant;
    let by_status = groups.counts.iter().map(|count| {
        let chosen = params.text("status").as_deref() == Some(count.status.key());
        chip(
            status(count.status),
            count.count,
            if chosen { all.clone() } else { all.clone().and("status", count.status.key()) },
            chosen,
        )
    });
    let dormant = (groups.dormant > 0)
        .then(|| chip(text("quiet", "dormant"), groups.dormant, all.clone().and("dormant", 1), params.flag("dormant")));
    let everything = chip(text("", "All"), total, all.clone(), !params.flag("status") && !params.flag("dormant"));
    if total == 0 { nothing() } else { block("counts", [everything].into_iter().chain(by_status).chain(dormant)) }
}

fn columns(params: &Params) -> [Column; 7] {
    let sortable = |column: Column, key: Option<&str>, natural: [&'static str; 2]| {
        let (is_current, reversed) = (params.text("sort").as_deref() == key, params.flag("reverse"));
        let next = params
            .clone()
            .without(&["page"])
            .with_optional("sort", key)
            .with_optional("reverse", (is_current && !reversed).then_some(1));
        column.sortable(Address::get().here(next), is_current.then_some(natural[usize::from(reversed)]))
    };
    let (falling, rising) = (["descending", "ascending"], ["ascending", "descending"]);
    [
        sortable(column("Status", "verdict"), None, falling),
        sortable(column("Group", "group"), Some("name"), rising),
        sortable(column("Time behind", "number time"), Some("time_lag"), falling),
        sortable(column("Lag", "number lag"), Some("lag"), falling),
        column("Recent lag", "trend"),
        column("For", "number since"),
        column("Reason", "reason"),
    ]
}

fn group_row(group: &ListedGroup, now: i64, show_cluster: bool) -> Row {
    let summary = &group.summary;
    let tags = [show_cluster.then_some(&*group.cluster), summary.team.as_deref(), summary.dormant.then_some("dormant")];
    let named = row_link(Address::get().group(&group.cluster, &summary.name), name(&summary.name));
    let cells = vec![
        status(summary.status),
        block("named", [named].into_iter().chain(tags.into_iter().flatten().map(|tag| text("tag", tag)))),
        figures::total_time_lag(&summary.totals),
        figures::total_lag(&summary.totals),
        sparkline(&group.trend),
        figures::ago(summary.since.filter(|_| summary.status != Status::Ok), now, ""),
        view! { <span title=summary.reason.clone()>{summary.reason.clone()}</span> }.into_any(),
    ];
    let class = match summary {
        _ if summary.stale || summary.dormant => "faded",
        _ if summary.status.is_trouble() => "troubled",
        _ => "",
    };
    Row { key: summary.name.to_string(), class, cells }
}
