//! The small parts that pages share.

mod badge;
pub mod controls;
pub mod diagram;
pub mod events;
pub mod figures;
pub mod form;
pub mod notice;
pub mod places;
pub mod table;
pub mod time_travel;

use leptos::prelude::*;

pub use self::badge::{Appearance, badge, status};

const LONG_NAME: usize = 24;
const KEPT_END: usize = 10;

/// Where there is no room a name loses its middle, since names differ at their ends. It still copies whole.
pub fn name(name: &str) -> AnyView {
    let length = name.chars().count();
    let cut = name.char_indices().nth(length.saturating_sub(KEPT_END)).filter(|_| length > LONG_NAME);
    match cut.map(|(index, _)| name.split_at(index)) {
        Some((start, end)) => view! { <span class="name" title=name.to_owned()><span class="start">{start.to_owned()}</span><span class="end">{end.to_owned()}</span></span> }.into_any(),
        None => view! { <span class="name">{name.to_owned()}</span> }.into_any(),
    }
}

pub fn text(class: &'static str, text: impl Into<String>) -> AnyView {
    view! { <span class=class>{text.into()}</span> }.into_any()
}

pub fn link(href: String, content: AnyView) -> AnyView {
    view! { <a href=href>{content}</a> }.into_any()
}

/// The link that a whole row leads to, and that `j` and `k` walk.
pub fn row_link(href: String, content: AnyView) -> AnyView {
    view! { <a class="row-link" href=href>{content}</a> }.into_any()
}

pub fn nothing() -> AnyView {
    ().into_any()
}

pub fn several(views: impl IntoIterator<Item = AnyView>) -> AnyView {
    views.into_iter().collect_view().into_any()
}

pub fn block(class: &'static str, views: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <div class=class>{several(views)}</div> }.into_any()
}

pub fn section(title: &'static str, tools: AnyView, content: AnyView) -> AnyView {
    view! { <section aria-label=title><div class="section-bar"><h2>{title}</h2> {tools}</div> {content}</section> }
        .into_any()
}

/// Labelled figures, side by side.
pub fn facts(class: &'static str, facts: impl IntoIterator<Item = (&'static str, AnyView)>) -> AnyView {
    let facts = facts.into_iter().map(|(label, value)| view! { <div><dt>{label}</dt> <dd>{value}</dd></div> });
    view! { <dl class=class>{facts.collect_view()}</dl> }.into_any()
}

/// A page's title, under the link that Esc follows.
pub fn heading(
    up: Option<(&'static str, Signal<String>)>,
    title: impl Fn() -> String + Send + 'static,
    tools: AnyView,
) -> AnyView {
    let up = up.map(|(label, href)| view! { <a class="up" href=href>{label}</a> });
    view! { <div class="heading">{up} <h1>{title}</h1> {tools}</div> }.into_any()
}
