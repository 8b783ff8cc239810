//! The bar at the top of a page: navigation, cluster selector, preferences and account.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::AuthMethod;

use super::{Freshness, palette};
use crate::api_resource::transition;
use crate::backend::Access;
use crate::navigator::{Navigator, Params, paths};
use crate::preferences::Preferences;
use crate::routing::{Navigation, PageList};
use crate::site::Site;
use crate::time::Zone;
use crate::widgets::text;

/// The path of the navigation link that the open page belongs to.
fn current_section(navigator: Navigator) -> Option<&'static str> {
    let PageList(pages) = expect_context::<PageList>();
    pages.iter().find(|page| navigator.is_at(page.path))?.section_path()
}

fn navigation_links(freshness: Freshness) -> AnyView {
    let navigator = Navigator::get();
    let PageList(pages) = expect_context::<PageList>();
    let server_info = freshness.server_info().and_then(|server_info| server_info.server_info);
    let (clusters, firing) =
        server_info.map(|server_info| (server_info.clusters, server_info.firing)).unwrap_or_default();
    let default_cluster = clusters.first().filter(|_| clusters.len() > 1).map(|cluster| cluster.name.to_string());
    let section = current_section(navigator);
    let links = pages.iter().filter_map(|page| {
        let label = page.label()?;
        let current = (section == Some(page.path)).then_some("page");
        let needs_cluster = matches!(page.navigation, Navigation::ClusterLink(_));
        let cluster = navigator.params().text("cluster").or_else(|| default_cluster.clone().filter(|_| needs_cluster));
        let href = navigator.link(page.path, Params::default().with_optional("cluster", cluster));
        let count = (page.path == paths::ALERTS && firing > 0).then(|| text("count", firing.to_string()));
        Some(view! { <a href=href aria-current=current>{label} {count}</a> })
    });
    links.collect_view().into_any()
}

pub fn header(freshness: Freshness) -> AnyView {
    let navigator = Navigator::get();
    let preferences = Preferences::get();
    let icon = expect_context::<Site>().asset("icon.svg");
    let sections = move || Some(navigation_links(freshness));
    view! {
        <header class="top">
            <a class="brand" href=navigator.link(paths::OVERVIEW, Params::default())>
                <img src=icon alt="" width="20" height="20" />
                "Tidemark"
            </a>
            <nav aria-label="Sections">{transition("skeleton-nav", Arc::new(sections))}</nav>
            {transition("skeleton-hidden", Arc::new(move || cluster_selector(freshness)))}
            {freshness.badge()}
            <div class="tools">
                <button type="button" class="jump" on:click=|_| palette::open()>"Jump to…" <kbd>"Ctrl K"</kbd></button>
                <button type="button" title="Switch between your time zone and UTC" on:click=move |_| preferences.switch_zone()>
                    {move || if preferences.zone.get() == Zone::Utc { "UTC" } else { "Local time" }}
                </button>
                <button type="button" on:click=move |_| preferences.next_theme()>{move || format!("Theme: {}", preferences.theme.get().key())}</button>
                {transition("skeleton-hidden", Arc::new(move || account(freshness)))}
            </div>
        </header>
    }
    .into_any()
}

fn account(freshness: Freshness) -> Option<AnyView> {
    let Access { caller, has_sign_in, .. } = freshness.server_info()?.server_info?.access;
    let navigator = Navigator::get();
    let roles = caller.grants.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
    Some(match caller.via {
        AuthMethod::Anonymous if has_sign_in => view! { <a class="button" rel="external" href=navigator.sign_in_link()>"Sign in"</a> }.into_any(),
        AuthMethod::Anonymous | AuthMethod::Loopback => return None,
        AuthMethod::Proxy | AuthMethod::Token => view! { <span class="account" title=roles>{caller.name.to_string()}</span> }.into_any(),
        AuthMethod::Password | AuthMethod::Oidc => view! {
            <form method="post" action=navigator.link("/auth/sign-out", Params::default())>
                <button title=format!("{}: {roles}", caller.name)>"Sign out " <span class="account">{caller.name.to_string()}</span></button>
            </form>
        }.into_any(),
    })
}

/// Opens the same section for another cluster. Only the list of groups can show all clusters at once.
fn cluster_selector(freshness: Freshness) -> Option<AnyView> {
    let clusters = freshness
        .server_info()?
        .server_info
        .map(|server_info| server_info.clusters)
        .filter(|clusters| clusters.len() > 1)?;
    let navigator = Navigator::get();
    let section = current_section(navigator).unwrap_or(paths::OVERVIEW);
    let chosen = navigator.params().text("cluster").unwrap_or_default();
    let choices = [(String::new(), "All clusters".to_owned())].into_iter().chain(clusters.iter().map(|cluster| {
        (cluster.name.to_string(), format!("{}{}", cluster.name, if cluster.stale { " (stale)" } else { "" }))
    }));
    let options = choices
        .map(|(name, label)| view! { <option selected=name == chosen value=name.clone()>{label}</option> })
        .collect_view();
    let switch =
        move |event| {
            let name = Some(event_target_value(&event)).filter(|name| !name.is_empty());
            let kept_params = untrack(|| navigator.params()).only(&["team", "at"]);
            navigator.navigate_to(&navigator.link(
                if name.is_some() { section } else { paths::OVERVIEW },
                kept_params.with_optional("cluster", name),
            ));
        };
    Some(view! { <select class="cluster-selector" aria-label="Cluster" on:change=switch prop:value=chosen.clone()>{options}</select> }.into_any())
}
