//! The map page: active topics and the groups that read them.

use leptos::prelude::*;
use tidemark_types::{Flows, FlowsQuery, Name, Status};

use super::shown_cluster;
use crate::api_resource::ApiResource;
use crate::backend::{self, ServerInfo};
use crate::layout;
use crate::navigator::{Navigator, Params, paths};
use crate::routing::{Navigation, Page};
use crate::widgets::controls::{choices, filter, pager, paging};
use crate::widgets::diagram::{Edge, HoveredNode, Node, diagram};
use crate::widgets::notice::{empty, no_match};
use crate::widgets::{block, fragment, heading, name, status};

pub const PAGE: Page = Page { path: paths::MAP, view: page, navigation: Navigation::ClusterLink("Map") };

fn query(params: &Params) -> FlowsQuery {
    let (offset, limit) = paging(params);
    FlowsQuery { cluster: params.text("cluster"), q: params.text("q"), trouble: params.flag("trouble"), offset, limit }
}

fn page() -> AnyView {
    let navigator = Navigator::get();
    let hovered_node = HoveredNode::default();
    let flows = ApiResource::new(move || query(&navigator.params()), backend::flows);
    let title = || "Topics and their readers".to_owned();
    let tools =
        block("tools", [filter("Filter by topic or group"), choices("trouble", &[("", "All"), ("1", "In trouble")])]);
    let content = fragment([
        heading(None, title, tools),
        flows.main_view("skeleton-list", move |flows, server_info| flow_diagram(flows, server_info, hovered_node)),
    ]);
    layout::page(title, flows.server_info(), content)
}

fn flow_diagram(flows: &Flows, server_info: &ServerInfo, hovered_node: HoveredNode) -> AnyView {
    let navigator = Navigator::get();
    let cluster = shown_cluster(server_info);
    if flows.flows.is_empty() {
        let is_filtered = flows.total > 0 || navigator.params().flag("q") || navigator.params().flag("trouble");
        return if is_filtered {
            no_match(&["q", "trouble"])
        } else {
            empty("No active topics", "A topic appears here while a group reads it.")
        };
    }
    let mut topics = Vec::new();
    let mut groups = Vec::new();
    let edges = flows.flows.iter().map(|flow| Edge {
        left: find_or_add_node(&mut topics, &flow.topic, flow.status),
        right: find_or_add_node(&mut groups, &flow.group, flow.status),
        appearance: flow.status.into(),
    });
    let edges = edges.collect();
    let topics = topics.iter().map(|(topic, worst)| Node {
        href: navigator.topic_link(&cluster, topic),
        appearance: Some((*worst).into()),
        content: name(topic),
    });
    let groups = groups.iter().map(|(group, worst)| Node {
        href: navigator.group_link(&cluster, group),
        appearance: Some((*worst).into()),
        content: fragment([name(group), status(*worst)]),
    });
    fragment([
        diagram(
            "Topics on the left, their groups on the right",
            [topics.collect(), groups.collect()],
            edges,
            hovered_node,
        ),
        pager(flows.total),
    ])
}

/// Returns the index of a node, and adds the node if it is new. A node takes the worst status of its edges.
fn find_or_add_node(nodes: &mut Vec<(Name, Status)>, name: &Name, status: Status) -> usize {
    let index = nodes.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
        nodes.push((name.clone(), status));
        nodes.len() - 1
    });
    nodes[index].1 = nodes[index].1.min(status);
    index
}
