//! The sign-in page.

use leptos::prelude::*;
use tidemark_types::NoQuery;

use crate::api_resource::{ApiResource, transition};
use crate::backend::{self, Access};
use crate::navigator::{Navigator, paths};
use crate::routing::{Navigation, Page};
use crate::widgets::form::{labelled, submit};
use crate::widgets::notice::to_sentence;
use crate::widgets::{block, fragment, link, text};

pub const PAGE: Page = Page { path: paths::SIGN_IN, view: page, navigation: Navigation::Hidden };

fn page() -> AnyView {
    let server_info = ApiResource::new(NoQuery::default, backend::teams).server_info();
    let content = move || Some(sign_in_methods(&server_info()?.server_info?.access));
    view! { <main id="content" class="sign-in"><h1>"Sign in to Tidemark"</h1> {transition("skeleton-panel", std::sync::Arc::new(content))}</main> }.into_any()
}

fn sign_in_methods(access: &Access) -> AnyView {
    let navigator = Navigator::get();
    let next = navigator.params().only(&["next"]);
    if !access.has_sign_in {
        return fragment([
            text("", "Sign-in is not enabled on this server."),
            link(navigator.link(paths::OVERVIEW, Default::default()), text("", "See all groups")),
        ]);
    }
    let error_banner = access
        .sign_in_error
        .as_ref()
        .map(|reason| view! { <p class="banner error" role="alert">{to_sentence(reason)}</p> });
    let provider = access.has_provider.then(|| {
        view! { <a class="button primary" rel="external" href=navigator.link("/auth/oidc", next.clone())>"Sign in with your provider"</a> }
    });
    let password = view! {
        <form method="post" action=navigator.link("/auth/sign-in", Default::default())>
            <input type="hidden" name="next" value=next.text("next") />
            {labelled("Name", view! { <input type="text" name="name" required autocomplete="username" autocapitalize="none" /> }.into_any())}
            {labelled("Password", view! { <input type="password" name="password" required autocomplete="current-password" /> }.into_any())}
            {submit("Sign in")}
        </form>
    };
    block("card", [error_banner.into_any(), provider.into_any(), password.into_any()])
}
