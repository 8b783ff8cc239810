//! A diagram of two columns of nodes with edges between them. Each node has its own row, so hundreds stay readable.

use leptos::prelude::*;

use super::{Appearance, block, fragment};

/// The height of a node in pixels. It must match the style sheet.
const ROW_HEIGHT: usize = 28;

pub struct Node {
    pub href: String,
    pub appearance: Option<Appearance>,
    pub content: AnyView,
}

/// Joins a left node to a right node, by their indexes.
#[derive(Clone, Copy)]
pub struct Edge {
    pub left: usize,
    pub right: usize,
    pub appearance: Appearance,
}

/// The side and index of the node under the pointer or in focus.
pub type HoveredNode = RwSignal<Option<(usize, usize)>>;

pub fn diagram(label: &'static str, sides: [Vec<Node>; 2], edges: Vec<Edge>, hovered_node: HoveredNode) -> AnyView {
    let rows = [left_rows(sides[0].len(), &edges), (0..sides[1].len()).collect()];
    let height = rows.iter().filter_map(|rows| rows.last()).max().map_or(0, |last| (last + 1) * ROW_HEIGHT);
    let touches = |edge: Edge, (side, index): (usize, usize)| [edge.left, edge.right][side] == index;
    let paths = edges.iter().map(|&edge| {
        let from = rows[0][edge.left] * ROW_HEIGHT + ROW_HEIGHT / 2;
        let to = rows[1][edge.right] * ROW_HEIGHT + ROW_HEIGHT / 2;
        let class = move || {
            format!(
                "edge {}{}",
                edge.appearance.css_classes(),
                if hovered_node.get().is_some_and(|node| touches(edge, node)) { " highlighted" } else { "" }
            )
        };
        view! { <path class=class d=format!("M0 {from}C50 {from} 50 {to} 100 {to}") /> }.into_any()
    });
    let links = view! { <svg height=height viewBox=format!("0 0 100 {height}") preserveAspectRatio="none" aria-hidden="true">{fragment(paths)}</svg> }.into_any();
    let edges = StoredValue::new(edges);
    let is_highlighted = move |node| {
        hovered_node.get().is_some_and(|other| {
            edges.with_value(|edges| edges.iter().any(|edge| touches(*edge, node) && touches(*edge, other)))
        })
    };
    let mut sides = sides.into_iter().zip(&rows).enumerate().map(|(side, (nodes, rows))| {
        let nodes = nodes.into_iter().enumerate().flat_map(|(index, node)| {
            let skipped = rows[index] - index.checked_sub(1).map_or(0, |before| rows[before] + 1);
            let spacer = view! { <svg height=skipped * ROW_HEIGHT width="1" aria-hidden="true"></svg> }.into_any();
            [
                spacer,
                node_view(node, (side, index), hovered_node, Signal::derive(move || is_highlighted((side, index)))),
            ]
        });
        block("nodes", nodes)
    });
    let left = sides.next();
    let right = sides.next();
    let class = move || if hovered_node.get().is_some() { "diagram has-hover" } else { "diagram" };
    view! { <div class=class role="group" aria-label=label>{left} {links} {right}</div> }.into_any()
}

/// The row of each left node: the first free row in which it has an edge. This keeps the edges short.
fn left_rows(count: usize, edges: &[Edge]) -> Vec<usize> {
    let rows = (0..count).scan(0, |free: &mut usize, left| {
        let level = edges.iter().filter(|edge| edge.left == left && edge.right >= *free).map(|edge| edge.right).min();
        let row = level.unwrap_or(*free);
        *free = row + 1;
        Some(row)
    });
    rows.collect()
}

fn node_view(node: Node, position: (usize, usize), hovered_node: HoveredNode, highlighted: Signal<bool>) -> AnyView {
    let enter = move || hovered_node.set(Some(position));
    let leave = move || hovered_node.set(None);
    let classes = node.appearance.map(Appearance::css_classes).unwrap_or_default();
    view! {
        <a
            class=move || format!("node row-link {classes}{}", if highlighted.get() { " highlighted" } else { "" })
            href=node.href
            on:pointerenter=move |_| enter() on:focus=move |_| enter() on:pointerleave=move |_| leave() on:blur=move |_| leave()
        >
            {node.content}
        </a>
    }
    .into_any()
}
