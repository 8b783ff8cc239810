//! Two columns of nodes with links between them. Each node has a row of its own, so hundreds stay legible.

use leptos::prelude::*;

use super::{Appearance, block, several};

/// The style sheet gives a node this height.
const ROW: usize = 28;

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
pub type Pointed = RwSignal<Option<(usize, usize)>>;

pub fn diagram(label: &'static str, sides: [Vec<Node>; 2], edges: Vec<Edge>, pointed: Pointed) -> AnyView {
    let rows = [left_rows(sides[0].len(), &edges), (0..sides[1].len()).collect()];
    let height = rows.iter().filter_map(|rows| rows.last()).max().map_or(0, |last| (last + 1) * ROW);
    let touches = |edge: Edge, (side, index): (usize, usize)| [edge.left, edge.right][side] == index;
    let paths = edges.iter().map(|&edge| {
        let (from, to) = (rows[0][edge.left] * ROW + ROW / 2, rows[1][edge.right] * ROW + ROW / 2);
        let class = move || {
            format!(
                "edge {}{}",
                edge.appearance.css_classes(),
                if pointed.get().is_some_and(|node| touches(edge, node)) { " lit" } else { "" }
            )
        };
        view! { <path class=class d=format!("M0 {from}C50 {from} 50 {to} 100 {to}") /> }.into_any()
    });
    let links = view! { <svg height=height viewBox=format!("0 0 100 {height}") preserveAspectRatio="none" aria-hidden="true">{several(paths)}</svg> }.into_any();
    let edges = StoredValue::new(edges);
    let is_lit = move |node| {
        pointed.get().is_some_and(|other| {
            edges.with_value(|edges| edges.iter().any(|edge| touches(*edge, node) && touches(*edge, other)))
        })
    };
    let mut sides = sides.into_iter().zip(&rows).enumerate().map(|(side, (nodes, rows))| {
        let nodes = nodes.into_iter().enumerate().flat_map(|(index, node)| {
            let skipped = rows[index] - index.checked_sub(1).map_or(0, |before| rows[before] + 1);
            let spacer = view! { <svg height=skipped * ROW width="1" aria-hidden="true"></svg> }.into_any();
            [spacer, node_view(node, (side, index), pointed, Signal::derive(move || is_lit((side, index))))]
        });
        block("nodes", nodes)
    });
    let (left, right) = (sides.next(), sides.next());
    let class = move || if pointed.get().is_some() { "diagram pointed" } else { "diagram" };
    view! { <div class=class role="group" aria-label=label>{left} {links} {right}</div> }.into_any()
}

/// Each left node sits level with the first of its links that no earlier one has passed, so that links stay short.
fn left_rows(count: usize, edges: &[Edge]) -> Vec<usize> {
    let rows = (0..count).scan(0, |free: &mut usize, left| {
        let level = edges.iter().filter(|edge| edge.left == left && edge.right >= *free).map(|edge| edge.right).min();
        let row = level.unwrap_or(*free);
        *free = row + 1;
        Some(row)
    });
    rows.collect()
}

fn node_view(node: Node, place: (usize, usize), pointed: Pointed, lit: Signal<bool>) -> AnyView {
    let (point, leave) = (move || pointed.set(Some(place)), move || pointed.set(None));
    let classes = node.appearance.map(Appearance::css_classes).unwrap_or_default();
    view! {
        <a
            class=move || format!("node row-link {classes}{}", if lit.get() { " lit" } else { "" })
            href=node.href
            on:pointerenter=move |_| point() on:focus=move |_| point() on:pointerleave=move |_| leave() on:blur=move |_| leave()
        >
            {node.content}
        </a>
    }
    .into_any()
}
