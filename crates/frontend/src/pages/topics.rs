//! The page that lists topics.

use leptos::prelude::*;
use tidemark_types::{Topics, TopicsQuery};

use super::shown_cluster;
use crate::api_resource::ApiResource;
use crate::backend::{self, ServerInfo};
use crate::layout;
use crate::navigator::{Navigator, Params, paths};
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choices, filter, pager, paging};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, figures, fragment, heading, name, row_link, status};

pub const PAGE: Page = Page { path: paths::TOPICS, view: page, navigation: Navigation::ClusterLink("Topics") };

fn query(params: &Params) -> TopicsQuery {
    let (offset, limit) = paging(params);
    TopicsQuery { cluster: params.text("cluster"), q: params.text("q"), by_rate: params.flag("sort"), offset, limit }
}

fn page() -> AnyView {
    let navigator = Navigator::get();
    let topics = ApiResource::new(move || query(&navigator.params()), backend::topics);
    navigator.remember_list(paths::TOPICS);
    let title = || "Topics".to_owned();
    let tools =
        block("tools", [filter("Filter topics"), choices("sort", &[("", "By name"), ("rate", "Busiest first")])]);
    layout::page(
        title,
        topics.server_info(),
        fragment([heading(None, title, tools), topics.main_view("skeleton-list", list_view)]),
    )
}

fn list_view(topics: &Topics, server_info: &ServerInfo) -> AnyView {
    let navigator = Navigator::get();
    let cluster = shown_cluster(server_info);
    if topics.topics.is_empty() {
        let is_filtered = topics.total > 0 || navigator.params().flag("q");
        return if is_filtered {
            no_match(&["q"])
        } else {
            empty("No topics", "Kafka is reachable, but has no topics that Tidemark is allowed to see.")
        };
    }
    let columns = [
        column("Topic", "row-title wide"),
        column("Worst reader", "verdict"),
        column("Written", "number"),
        column("Retained", "number"),
        column("Partitions", "number"),
        column("Active groups", "number"),
        column("Inactive", "number"),
        column("Under-replicated", "number"),
        column("Leaderless", "number"),
    ];
    let rows = topics.topics.iter().map(|topic| {
        let cells = [
            row_link(navigator.topic_link(&cluster, &topic.name), name(&topic.name)),
            topic.status.map_or_else(figures::none, status),
            figures::rate(topic.produce_rate),
            figures::count(topic.retained),
            figures::known_count(topic.partition_count),
            figures::known_count(topic.active_groups),
            figures::known_count(topic.inactive_groups),
            figures::problem_count(topic.under_replicated),
            figures::problem_count(topic.leaderless),
        ];
        row(&topic.name, cells)
    });
    fragment([table("cards", "Topics", &columns, rows), pager(topics.total)])
}
