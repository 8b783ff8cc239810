//! The layout around every page: navigation, the age of the data, banners and keyboard shortcuts.

mod banners;
mod browser_tab;
mod dialog;
mod freshness;
mod header;
mod keyboard;
mod palette;

use std::sync::Arc;

use leptos::prelude::*;

pub use self::freshness::Freshness;
use crate::api_resource::SharedServerInfo;

pub type ServerStateSource = Arc<dyn Fn() -> Option<SharedServerInfo> + Send + Sync>;

pub fn page(title: impl Fn() -> String + 'static, server_info: ServerStateSource, content: AnyView) -> AnyView {
    let freshness = Freshness::new(server_info);
    browser_tab::keep_updated(title, freshness);
    view! {
        <a class="skip" href="#content" rel="external">"Skip to content"</a>
        {header::header(freshness)}
        <main id="content">{banners::banners(freshness)} <div class="page">{content}</div></main>
    }
    .into_any()
}

/// The layout of the wall, which has no navigation.
pub fn wall(freshness: Freshness, heading: AnyView, content: AnyView) -> AnyView {
    browser_tab::keep_updated(|| "Wall".to_owned(), freshness);
    view! {
        <main id="content" class="wall">
            <div class="wall-bar">{heading} {freshness.badge()}</div>
            {banners::banners(freshness)}
            <div class="page">{content}</div>
        </main>
    }
    .into_any()
}

pub fn dialogs() -> AnyView {
    keyboard::listen();
    view! { {palette::palette()} {keyboard::help()} }.into_any()
}
