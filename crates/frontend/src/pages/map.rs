//! Active topics and the groups that read them.

use leptos::prelude::*;
use tidemark_types::{Flows, FlowsQuery, Name, Status};

use super::shown_cluster;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::frame;
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choices, filter, pager, paging};
use crate::widgets::diagram::{Edge, Node, Pointed, diagram};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::{block, heading, name, several, status};

pub const PAGE: Page = Page { path: paths::MAP, view: page, navigation: Navigation::ClusterLink("Map") };

fn query(params: &Params) -> FlowsQuery {
    let (offset, limit) = paging(params);
    FlowsQuery { cluster: params.text("cluster"), q: params.text("q"), trouble: params.flag("trouble"), offset, limit }
}

fn page() -> AnyView {
    let (address, pointed) = (Address::get(), Pointed::default());
    let flows = Live::new(move || query(&address.params()), backend::flows);
    let title = || "Topics and their readers".to_owned();
    let tools =
        block("tools", [filter("Filter by topic or group"), choices("trouble", &[("", "All"), ("1", "In trouble")])]);
    let content = several([
        heading(None, title, tools),
        flows.main_view("of-list", move |flows, situation| drawing(flows, situation, pointed)),
    ]);
    frame::page(title, flows.contact(), content)
}

fn drawing(flows: &Flows, situation: &Situation, pointed: Pointed) -> AnyView {
    let (address, cluster) = (Address::get(), shown_cluster(situation));
    if flows.flows.is_empty() {
        let is_filtered = flows.total > 0 || address.params().flag("q") || address.params().flag("trouble");
        return if is_filtered {
            no_match(&["q", "trouble"])
        } else {
            empty("No active topics", "A topic appears here while a group reads it.")
        };
    }
    let (mut topics, mut groups) = (Vec::new(), Vec::new());
    let edges = flows.flows.iter().map(|flow| Edge {
        left: place(&mut topics, &flow.topic, flow.status),
        right: place(&mut groups, &flow.group, flow.status),
        appearance: flow.status.into(),
    });
    let edges = edges.collect();
    let topics = topics.iter().map(|(topic, worst)| Node {
        href: address.topic(&cluster, topic),
        appearance: Some((*worst).into()),
        content: name(topic),
    });
    let groups = groups.iter().map(|(group, worst)| Node {
        href: address.group(&cluster, group),
        appearance: Some((*worst).into()),
        content: several([name(group), status(*worst)]),
    });
    several([
        diagram("Topics on the left, their groups on the right", [topics.collect(), groups.collect()], edges, pointed),
        pager(flows.total),
    ])
}

/// The index of a node, which is added if it is new and takes the worst status of its links.
fn place(nodes: &mut Vec<(Name, Status)>, name: &Name, status: Status) -> usize {
    let index = nodes.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
        nodes.push((name.clone(), status));
        nodes.len() - 1
    });
    nodes[index].1 = nodes[index].1.min(status);
    index
}
