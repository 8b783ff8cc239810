//! What surrounds every page: navigation, the age of the figures, warnings, and the keyboard.

mod banners;
mod freshness;
mod header;
mod keys;
mod palette;
mod tab;

use std::sync::Arc;

use leptos::prelude::*;

pub use self::freshness::Freshness;
use crate::live::Contact;

pub type ContactSource = Arc<dyn Fn() -> Option<Contact> + Send + Sync>;

pub fn page(title: impl Fn() -> String + 'static, contact: ContactSource, content: AnyView) -> AnyView {
    let freshness = Freshness::new(contact);
    tab::keep_current(title, freshness);
    view! {
        <a class="skip" href="#content" rel="external">"Skip to content"</a>
        {header::header(freshness)}
        <main id="content">{banners::banners(freshness)} <div class="page">{content}</div></main>
    }
    .into_any()
}

/// With no navigation.
pub fn wall(freshness: Freshness, heading: AnyView, content: AnyView) -> AnyView {
    tab::keep_current(|| "Wall".to_owned(), freshness);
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
    keys::listen();
    view! { {palette::palette()} {keys::help()} }.into_any()
}
