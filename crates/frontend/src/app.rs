//! The HTML document, and the routes inside it.

use leptos::prelude::*;
use leptos::tachys::view::iterators::StaticVec;
use leptos_router::NestedRoute;
use leptos_router::components::{FlatRoutes, RouteChildren, Router};

use crate::connection::ServerConnection;
use crate::navigator::Navigator;
use crate::preferences::{Preferences, Theme};
use crate::routing::{ExactPath, PageList};
use crate::site::Site;
use crate::{layout, pages};

/// The HTML document. Without `scripts`, the browser does not hydrate it.
pub fn document(site: Site, scripts: bool) -> impl IntoView {
    let scripts = scripts.then(|| {
        view! {
            <link rel="modulepreload" href=site.asset("app.js") />
            <script type="module" src=site.asset("start.js")></script>
        }
    });
    view! {
        <!DOCTYPE html>
        <html
            lang="en"
            data-theme=Theme::from_cookies(&site.cookies).key()
            data-base=site.base.clone()
            data-version=site.version.clone()
            data-rendered-at=site.rendered_at
        >
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>"Tidemark"</title>
                <link rel="icon" id="icon" href=site.asset("icon.svg") />
                <link rel="stylesheet" href=site.asset("app.css") />
                <script type="module" src=site.asset("bookmarks.js")></script>
                {scripts}
            </head>
            <body>{app(site.clone())}</body>
        </html>
    }
}

pub fn app(site: Site) -> AnyView {
    let preferences = Preferences::new(&site);
    provide_context(preferences);
    provide_context(preferences.zone);
    provide_context(ServerConnection::start(&site));
    let base = site.base.clone();
    provide_context(site);
    view! { <Router base><Pages /></Router> }.into_any()
}

#[component]
fn Pages() -> impl IntoView {
    provide_context(Navigator::from_location());
    provide_context(PageList(pages::ALL));
    let routes: Vec<_> = pages::ALL.iter().map(|page| NestedRoute::new(ExactPath(page.path), page.view)).collect();
    let routes = RouteChildren::to_children(move || StaticVec::from(routes));
    view! {
        <FlatRoutes fallback=pages::not_found children=routes />
        {layout::dialogs()}
    }
}
