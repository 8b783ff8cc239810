//! The HTML document, and the routes inside it.

use leptos::prelude::*;
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::{StaticSegment, path};

use crate::address::Address;
use crate::preferences::{Preferences, Theme};
use crate::pulse::Pulse;
use crate::{frame, pages};

/// What the server knows when it renders, and the browser must know to agree with it.
#[derive(Clone, Debug)]
pub struct Site {
    pub base: String,
    pub version: String,
    pub rendered_at: i64,
    pub cookies: String,
}

impl Site {
    #[cfg(feature = "hydrate")]
    pub fn from_document() -> Self {
        let root = leptos::prelude::document().document_element();
        let data = |name| root.as_ref().and_then(|root| root.get_attribute(name)).unwrap_or_default();
        Self {
            base: data("data-base"),
            version: data("data-version"),
            rendered_at: data("data-rendered-at").parse().unwrap_or_default(),
            cookies: crate::preferences::cookies(),
        }
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{}/assets/{}/{name}", self.base, self.version)
    }
}

/// Without `scripts` it stays as the server rendered it.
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
    provide_context(Preferences::new(&site));
    provide_context(Pulse::start(&site));
    let base = site.base.clone();
    provide_context(site);
    view! { <Router base><Pages /></Router> }.into_any()
}

#[component]
fn Pages() -> impl IntoView {
    provide_context(Address::of_location());
    view! {
        <FlatRoutes fallback=pages::not_found>
            <Route path=StaticSegment("") view=pages::overview />
            <Route path=path!("consumer-group") view=pages::group />
            <Route path=path!("topics") view=pages::topics />
            <Route path=path!("topics/topic") view=pages::topic />
            <Route path=path!("cluster") view=pages::cluster />
            <Route path=path!("map") view=pages::map />
            <Route path=path!("alerts") view=pages::alerts />
            <Route path=path!("alerts/backtest") view=pages::backtest />
            <Route path=path!("changes") view=pages::audit />
            <Route path=path!("changes/new") view=pages::change />
            <Route path=path!("changes/clean-up") view=pages::clean_up />
            <Route path=path!("people") view=pages::people />
            <Route path=path!("sign-in") view=pages::sign_in />
            <Route path=path!("teams") view=pages::teams />
            <Route path=path!("wall") view=pages::wall />
        </FlatRoutes>
        {frame::dialogs()}
    }
}
