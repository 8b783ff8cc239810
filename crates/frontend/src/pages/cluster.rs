//! A cluster: its brokers, the health of its partitions, and all that happened on it.

use leptos::prelude::*;
use tidemark_types::{BrokerLoad, ClusterDetail, ClusterQuery, EventQuery, OffsetsTopic, words};

use super::diagram::{Node, Pointed, diagram};
use super::shown_cluster;
use crate::address::{Address, Params, in_cluster, paths};
use crate::backend::Situation;
use crate::live::Live;
use crate::widgets::notice::empty;
use crate::widgets::places::places;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, events, facts, figures, heading, link, name, nothing, row_link, section, several, text};
use crate::{backend, frame};

fn event_query(params: &Params) -> EventQuery {
    EventQuery {
        cluster: params.text("cluster"),
        to: params.time("before"),
        limit: Some(events::SHOWN),
        ..EventQuery::default()
    }
}

pub fn cluster() -> AnyView {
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
                brokers(cluster, pointed),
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

fn brokers(cluster: &ClusterDetail, pointed: Pointed) -> AnyView {
    let address = Address::get();
    let groups_on =
        |broker: &BrokerLoad| address.link(paths::OVERVIEW, in_cluster(&cluster.name).and("coordinator", broker.id));
    let health = |broker: &BrokerLoad| match broker {
        BrokerLoad { address: None, .. } => ("stopped", "offline".to_owned()),
        BrokerLoad { out_of_sync: 1.., .. } => {
            ("behind", format!("{} out of sync", words::count(broker.out_of_sync, "replica")))
        }
        _ if cluster.stale => ("unknown", "unknown".to_owned()),
        _ => ("ok", "in sync".to_owned()),
    };
    let verdict = |broker: &BrokerLoad| {
        view! { <span class=format!("status {}", health(broker).0)>{health(broker).1}</span> }.into_any()
    };
    let node = |broker: &BrokerLoad| {
        let label = format!("broker {} · {}", broker.id, broker.address.as_deref().unwrap_or("no address"));
        Node { href: groups_on(broker), class: health(broker).0, content: several([name(&label), verdict(broker)]) }
    };
    let root = Node {
        href: address.link(paths::OVERVIEW, in_cluster(&cluster.name)),
        class: "",
        content: name(&cluster.name),
    };
    let edges = cluster.brokers.iter().enumerate().map(|(index, broker)| (0, index, health(broker).0)).collect();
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
            link(groups_on(broker), text("", format!("broker {}", broker.id))),
            broker.address.as_deref().map_or_else(figures::none, |address| text("mono", address)),
            verdict(broker),
            figures::tally(broker.leaders),
            figures::tally(broker.replicas),
            figures::tally(broker.coordinated_groups),
            figures::faults(broker.troubled_groups),
        ];
        row(broker.id, cells)
    });
    let drawing = diagram(
        "The cluster and its brokers",
        [vec![root], cluster.brokers.iter().map(node).collect()],
        edges,
        pointed,
    );
    section("Brokers", nothing(), several([drawing, table("cards", "Brokers", &columns, rows)]))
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
