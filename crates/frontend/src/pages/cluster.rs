//! The cluster page: brokers, partition health, the offsets topic and events.

use leptos::prelude::*;
use tidemark_types::{BrokerLoad, ClusterDetail, ClusterQuery, OffsetsTopic, Symbol, Tone, formatting};

use super::shown_cluster;
use crate::api_resource::ApiResource;
use crate::backend::ServerInfo;
use crate::navigator::{Navigator, cluster_params, paths};
use crate::routing::{Navigation, Page};
use crate::widgets::diagram::{Edge, HoveredNode, Node, diagram};
use crate::widgets::notice::empty;
use crate::widgets::partition_table::partition_table;
use crate::widgets::table::{column, row, table};
use crate::widgets::{
    Appearance, badge, block, definition_list, events, figures, fragment, heading, link, name, nothing, row_link,
    section, text,
};
use crate::{backend, layout};

pub const PAGE: Page = Page { path: paths::CLUSTER, view: page, navigation: Navigation::ClusterLink("Cluster") };

fn page() -> AnyView {
    let navigator = Navigator::get();
    let hovered_node = HoveredNode::default();
    let detail =
        ApiResource::new(move || ClusterQuery { cluster: navigator.params().text("cluster") }, backend::cluster);
    let cluster_events = ApiResource::new(move || events::query(&navigator.params(), None), backend::events);
    let title = || "Cluster".to_owned();
    let timeline = cluster_events.view("skeleton-list", |event_list, server_info| {
        events::timeline(event_list, Some(&shown_cluster(server_info)), None)
    });
    let content = fragment([
        heading(None, title, nothing()),
        detail.main_view("skeleton-list", move |cluster, server_info| {
            fragment([
                summary(cluster, server_info),
                section("Brokers", nothing(), fragment([broker_diagram(cluster, hovered_node), broker_table(cluster)])),
                unhealthy_partitions(cluster),
                offsets_topic(cluster),
            ])
        }),
        section("Events", events::kind_filter(), timeline),
    ]);
    layout::page(title, detail.server_info(), content)
}

fn summary(cluster: &ClusterDetail, server_info: &ServerInfo) -> AnyView {
    let online = cluster.brokers.iter().filter(|broker| broker.address.is_some()).count();
    let brokers = if online == cluster.brokers.len() {
        figures::known_count(online as u32)
    } else {
        text("bad", format!("{online} of {}", cluster.brokers.len()))
    };
    let totals = [
        ("Brokers", brokers),
        ("Topics", figures::known_count(cluster.topic_count)),
        ("Partitions", figures::known_count(cluster.partition_count)),
        ("Under-replicated", figures::problem_count(cluster.under_replicated)),
        ("Leaderless", figures::problem_count(cluster.leaderless)),
    ];
    let controller = cluster.controller.map_or_else(
        || text("absent", "not reported to clients"),
        |id| text("", format!("broker {id}, as reported to clients")),
    );
    let details = [
        ("Name", text("", &*cluster.name)),
        ("Id", cluster.id.as_deref().map_or_else(figures::unknown, |id| text("mono", id))),
        ("Controller", controller),
    ];
    let health = server_info.clusters.iter().find(|health| health.name == cluster.name);
    let replica = health.and_then(|health| health.last_poll.as_ref()?.replica.as_deref());
    let details = details.into_iter().chain(replica.map(|replica| ("Polled by", text("mono", replica))));
    block("card", [definition_list("totals", totals), definition_list("details", details)])
}

fn broker_health(cluster: &ClusterDetail, broker: &BrokerLoad) -> (Appearance, String) {
    match broker {
        _ if broker.address.is_none() => (Appearance(Tone::Critical, Symbol::Square), "offline".to_owned()),
        BrokerLoad { out_of_sync: 1.., .. } => {
            let label = format!("{} out of sync", formatting::format_count(broker.out_of_sync, "replica"));
            (Appearance(Tone::Warning, Symbol::Diamond), label)
        }
        _ if cluster.stale => (Appearance(Tone::Neutral, Symbol::DashedCircle), "unknown".to_owned()),
        _ => (Appearance(Tone::Neutral, Symbol::Check), "in sync".to_owned()),
    }
}

fn health_badge(cluster: &ClusterDetail, broker: &BrokerLoad) -> AnyView {
    let (appearance, label) = broker_health(cluster, broker);
    badge(appearance, label)
}

/// The link to the groups that a broker coordinates.
fn coordinated_groups_link(cluster: &ClusterDetail, broker: &BrokerLoad) -> String {
    Navigator::get().link(paths::OVERVIEW, cluster_params(&cluster.name).append("coordinator", broker.id))
}

fn broker_diagram(cluster: &ClusterDetail, hovered_node: HoveredNode) -> AnyView {
    let root = Node {
        href: Navigator::get().link(paths::OVERVIEW, cluster_params(&cluster.name)),
        appearance: None,
        content: name(&cluster.name),
    };
    let node = |broker: &BrokerLoad| {
        let label = format!("broker {} · {}", broker.id, broker.address.as_deref().unwrap_or("no address"));
        Node {
            href: coordinated_groups_link(cluster, broker),
            appearance: Some(broker_health(cluster, broker).0),
            content: fragment([name(&label), health_badge(cluster, broker)]),
        }
    };
    let edges = cluster.brokers.iter().enumerate().map(|(index, broker)| Edge {
        left: 0,
        right: index,
        appearance: broker_health(cluster, broker).0,
    });
    let nodes = [vec![root], cluster.brokers.iter().map(node).collect()];
    diagram("The cluster and its brokers", nodes, edges.collect(), hovered_node)
}

fn broker_table(cluster: &ClusterDetail) -> AnyView {
    let columns = [
        column("Broker", "row-title"),
        column("Address", ""),
        column("Health", ""),
        column("Leaders", "number"),
        column("Replicas", "number"),
        column("Coordinated groups", "number"),
        column("In trouble", "number"),
    ];
    let rows = cluster.brokers.iter().map(|broker| {
        let cells = [
            link(coordinated_groups_link(cluster, broker), text("", format!("broker {}", broker.id))),
            broker.address.as_deref().map_or_else(figures::none, |host| text("mono", host)),
            health_badge(cluster, broker),
            figures::known_count(broker.leaders),
            figures::known_count(broker.replicas),
            figures::known_count(broker.coordinated_groups),
            figures::problem_count(broker.troubled_groups),
        ];
        row(broker.id, cells)
    });
    table("cards", "Brokers", &columns, rows)
}

fn unhealthy_partitions(cluster: &ClusterDetail) -> AnyView {
    let title = "Leaderless and under-replicated partitions";
    if cluster.unhealthy.is_empty() {
        nothing()
    } else {
        section(title, nothing(), partition_table(title, &cluster.unhealthy, Some(&cluster.name)))
    }
}

fn offsets_topic(cluster: &ClusterDetail) -> AnyView {
    let content = match &cluster.offsets_topic {
        None => {
            empty("Not visible", "No group has committed yet, or the cluster hides __consumer_offsets from Tidemark.")
        }
        Some(topic) => {
            let health = [
                ("Written", figures::rate(topic.write_rate)),
                ("Partitions", figures::known_count(topic.partition_count)),
                ("Under-replicated", figures::problem_count(topic.under_replicated)),
                ("Leaderless", figures::problem_count(topic.leaderless)),
            ];
            block("pair", [block("card", [definition_list("totals", health)]), busiest_groups(topic, &cluster.name)])
        }
    };
    section("Offsets topic", nothing(), content)
}

fn busiest_groups(topic: &OffsetsTopic, cluster: &str) -> AnyView {
    match topic.busiest_groups.as_deref() {
        None => empty(
            "Commit rates are unknown",
            "Tidemark is not following __consumer_offsets, or has not read to its end.",
        ),
        Some([]) => empty("No recent commits", "No group has committed in the last minute."),
        Some(groups) => {
            let rows = groups.iter().map(|group| {
                row(
                    &group.name,
                    [
                        row_link(Navigator::get().group_link(cluster, &group.name), name(&group.name)),
                        figures::rate(Some(group.commit_rate)),
                    ],
                )
            });
            table(
                "",
                "Groups that commit most",
                &[column("Commits most", "row-title wide"), column("Commits", "number")],
                rows,
            )
        }
    }
}
