//! The list of topics.

use leptos::prelude::*;
use tidemark_types::{Topics, TopicsQuery};

use super::shown_cluster;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::frame;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choices, filter, pager, paging};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, figures, heading, name, row_link, several, status};

pub const PAGE: Page = Page { path: paths::TOPICS, view: page, navigation: Navigation::ClusterLink("Topics") };

fn query(params: &Params) -> TopicsQuery {
    let (offset, limit) = paging(params);
    TopicsQuery { cluster: params.text("cluster"), q: params.text("q"), by_rate: params.flag("sort"), offset, limit }
}

fn page() -> AnyView {
    let address = Address::get();
    let topics = Live::new(move || query(&address.params()), backend::topics);
    let title = || "Topics".to_owned();
    let tools =
        block("tools", [filter("Filter topics"), choices("sort", &[("", "By name"), ("rate", "Busiest first")])]);
    frame::page(title, topics.contact(), several([heading(None, title, tools), topics.main_view("of-list", listing)]))
}

fn listing(topics: &Topics, situation: &Situation) -> AnyView {
    let (address, cluster) = (Address::get(), shown_cluster(situation));
    if topics.topics.is_empty() {
        let is_filtered = topics.total > 0 || address.params().flag("q");
        return if is_filtered {
            no_match(&["q"])
        } else {
            empty("No topics", "Kafka answers, and has no topics that Tidemark may see.")
        };
    }
    let columns = [
        column("Topic", "lead wide"),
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
            row_link(address.topic(&cluster, &topic.name), name(&topic.name)),
            topic.status.map_or_else(figures::none, status),
            figures::rate(topic.produce_rate),
            figures::count(topic.retained),
            figures::tally(topic.partition_count),
            figures::tally(topic.active_groups),
            figures::tally(topic.inactive_groups),
            figures::faults(topic.under_replicated),
            figures::faults(topic.leaderless),
        ];
        row(&topic.name, cells)
    });
    several([table("cards", "Topics", &columns, rows), pager(topics.total)])
}
