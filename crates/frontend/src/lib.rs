//! The web app: Leptos pages with plotters charts.
//!
//! It builds twice, for the server (`ssr`) and the browser (`hydrate`).
//!
//! A view is a plain function of the last response. Leptos updates the elements in place after the next response, so
//! scroll position, focus and selection survive a refresh.
//!
//! No element has a `style` attribute, because the content security policy forbids it.
#![recursion_limit = "256"]

mod api_resource;
mod app;
pub mod backend;
mod charts;
mod connection;
mod layout;
mod mutation;
mod navigator;
mod pages;
mod preferences;
mod routing;
mod site;
mod time;
mod widgets;

pub use app::document;
pub use navigator::paths;
pub use site::Site;

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    let site = Site::from_document();
    leptos::server_fn::client::set_server_url(site.base.clone().leak());
    leptos::mount::hydrate_body(move || app::app(site));
}
