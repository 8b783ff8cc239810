//! A cluster: its brokers, the health of its partitions, and all that happened on it.

use leptos::prelude::*;
use tidemark_types::{BrokerLoad, ClusterDetail, ClusterQuery, EventQuery, OffsetsTopic, Symbol, Tone, words};

use super::shown_cluster;
use crate::address::{Address, Params, in_cluster, paths};
use crate::backend::Situation;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::diagram::{Edge, Node, Pointed, diagram};
use crate::widgets::notice::empty;
use crate::widgets::places::places;
use crate::widgets::table::{column, row, table};
use crate::widgets::{
    Appearance, badge, block, events, facts, figures, heading, link, name, nothing, row_link, section, several, text,
};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::CLUSTER, view: page, navigation: Navigation::ClusterLink("Cluster") };

fn event_query(params: &Params) -> EventQuery {
    EventQuery {
        cluster: params.text("cluster"),
        to: params.time("before"),
        limit: Some(events::SHOWN),
        ..EventQuery::default()
    }
}

fn page() -> AnyView {
    let (address, pointed) = (Address::get(), Pointed::default());
    let detail = Live::new(move || ClusterQuery { cluster: address.params().text("cluster") }, backend::cluster);
    let happenings = Live::new(move || event_query(&address.params()), backend::events);
    let title = || "Cluster".to_owned();
    let timeline = happenings
        .view("of-list", |found, situation| events::timeline(&found.events, Some(&shown_cluster(situation)), None));
    let content = several([
        heading(None, title, nothing()),
        detail.main_view("of-list", move |cluster, situation| {
            several([
                summary(cluster, situation),
                section("Brokers", nothing(), several([broker_diagram(cluster, pointed), broker_table(cluster)])),
                unhealthy(cluster),
                offsets_topic(cluster),
            ])
        }),
        section("Events", nothing(), timeline),
    ]);
    frame::page(title, detail.contact(), content)
}

fn summary(cluster: &ClusterDetail, situation: &Situation) -> AnyView {
    let online = cluster.brokers.iter().filter(|broker| broker.address.is_some()).count();
    let brokers = if online == cluster.brokers.len() {
        figures::tally(online as u32)
    } else {
        text("bad", format!("{online} of {}", cluster.brokers.len()))
    };
    let totals = [
        ("Brokers", brokers),
        ("Topics", figures::tally(cluster.topic_count)),
        ("Partitions", figures::tally(cluster.partition_count)),
        ("Under-replicated", figures::faults(cluster.under_replicated)),
        ("Leaderless", figures::faults(cluster.leaderless)),
    ];
    let controller = cluster.controller.map_or_else(
        || text("absent", "not told to clients"),
        |id| text("", format!("broker {id}, as told to clients")),
    );
    let particulars = [
        ("Name", text("", &*cluster.name)),
        ("Id", cluster.id.as_deref().map_or_else(figures::unknown, |id| text("mono", id))),
        ("Controller", controller),
    ];
    let health = situation.clusters.iter().find(|health| health.name == cluster.name);
    let replica = health.and_then(|health| health.last_poll.as_ref()?.replica.as_deref());
    let particulars = particulars.into_iter().chain(replica.map(|replica| ("Polled by", text("mono", replica))));
    block("card", [facts("totals", totals), facts("particulars", particulars)])
}

fn broker_health(cluster: &ClusterDetail, broker: &BrokerLoad) -> (Appearance, String) {
    match broker {
        _ if broker.address.is_none() => (Appearance(Tone::Critical, Symbol::Square), "offline".to_owned()),
        BrokerLoad { out_of_sync: 1.., .. } => {
            let label = format!("{} out of sync", words::count(broker.out_of_sync, "replica"));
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
    Address::get().link(paths::OVERVIEW, in_cluster(&cluster.name).and("coordinator", broker.id))
}

fn broker_diagram(cluster: &ClusterDetail, pointed: Pointed) -> AnyView {
    let root = Node {
        href: Address::get().link(paths::OVERVIEW, in_cluster(&cluster.name)),
        appearance: None,
        content: name(&cluster.name),
    };
    let node = |broker: &BrokerLoad| {
        let label = format!("broker {} · {}", broker.id, broker.address.as_deref().unwrap_or("no address"));
        Node {
            href: coordinated_groups_link(cluster, broker),
            appearance: Some(broker_health(cluster, broker).0),
            content: several([name(&label), health_badge(cluster, broker)]),
        }
    };
    let edges = cluster.brokers.iter().enumerate().map(|(index, broker)| Edge {
        left: 0,
        right: index,
        appearance: broker_health(cluster, broker).0,
    });
    let nodes = [vec![root], cluster.brokers.iter().map(node).collect()];
    diagram("The cluster and its brokers", nodes, edges.collect(), pointed)
}

fn broker_table(cluster: &ClusterDetail) -> AnyView {
    let columns = [
        column("Broker", "lead"),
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
            figures::tally(broker.leaders),
            figures::tally(broker.replicas),
            figures::tally(broker.coordinated_groups),
            figures::faults(broker.troubled_groups),
        ];
        row(broker.id, cells)
    });
    table("cards", "Brokers", &columns, rows)
}

fn unhealthy(cluster: &ClusterDetail) -> AnyView {
    let title = "Leaderless and under-replicated partitions";
    if cluster.unhealthy.is_empty() {
        nothing()
    } else {
        section(title, nothing(), places(title, &cluster.unhealthy, Some(&cluster.name)))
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
                ("Partitions", figures::tally(topic.partition_count)),
                ("Under-replicated", figures::faults(topic.under_replicated)),
                ("Leaderless", figures::faults(topic.leaderless)),
            ];
            block("pair", [block("card", [facts("totals", health)]), committers(topic, &cluster.name)])
        }
    };
    section("Offsets topic", nothing(), content)
}

fn committers(topic: &OffsetsTopic, cluster: &str) -> AnyView {
    match topic.busiest_groups.as_deref() {
        None => empty(
            "Who commits most is unknown",
            "Tidemark is not following __consumer_offsets, or has not read to its end.",
        ),
        Some([]) => empty("No recent commits", "No group has committed in the last minute."),
        Some(groups) => {
            let rows = groups.iter().map(|group| {
                row(
                    &group.name,
                    [
                        row_link(Address::get().group(cluster, &group.name), name(&group.name)),
                        figures::rate(Some(group.commit_rate)),
                    ],
                )
            });
            table(
                "",
                "Groups that commit most",
                &[column("Commits most", "lead wide"), column("Commits", "number")],
                rows,
            )
        }
    }
}
