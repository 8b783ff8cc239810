//! The web app: Leptos pages with plotters charts. It builds twice, for the server (`ssr`) and the browser (`hydrate`).
//!
//! A view is a plain function of the last answer. Leptos patches the elements in place when the next one comes, so
//! scroll, focus and selection survive a refresh. No element has a `style` attribute: the content policy forbids it.
#![recursion_limit = "256"]

mod act;
mod address;
mod app;
pub mod backend;
mod charts;
mod frame;
mod live;
mod pages;
mod preferences;
mod pulse;
mod routing;
mod site;
mod time;
mod widgets;

pub use address::paths;
pub use app::document;
pub use site::Site;

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    let site = Site::from_document();
    leptos::server_fn::client::set_server_url(site.base.clone().leak());
    leptos::mount::hydrate_body(move || app::app(site));
}
