//! Signing in.

use leptos::prelude::*;
use tidemark_types::ClusterQuery;

use crate::address::{Address, paths};
use crate::backend::{self, Access};
use crate::live::{Live, transition};
use crate::routing::{Navigation, Page};
use crate::widgets::form::{labelled, submit};
use crate::widgets::notice::sentence;
use crate::widgets::{block, link, several, text};

pub const PAGE: Page = Page { path: paths::SIGN_IN, view: page, navigation: Navigation::Hidden };

fn page() -> AnyView {
    let contact = Live::new(ClusterQuery::default, backend::teams).contact();
    let content = move || Some(ways(&contact()?.situation?.access));
    view! { <main id="content" class="sign-in"><h1>"Sign in to Tidemark"</h1> {transition("of-panel", std::sync::Arc::new(content))}</main> }.into_any()
}

fn ways(access: &Access) -> AnyView {
    let address = Address::get();
    let next = address.params().only(&["next"]);
    if !access.has_sign_in {
        return several([
            text("", "This Tidemark has no sign-in."),
            link(address.link(paths::OVERVIEW, Default::default()), text("", "See all groups")),
        ]);
    }
    let complaint =
        access.complaint.as_ref().map(|why| view! { <p class="banner alarm" role="alert">{sentence(why)}</p> });
    let provider = access.has_provider.then(|| {
        view! { <a class="button primary" rel="external" href=address.link("/auth/oidc", next.clone())>"Sign in with your provider"</a> }
    });
    let password = view! {
        <form method="post" action=address.link("/auth/sign-in", Default::default())>
            <input type="hidden" name="next" value=next.text("next") />
            {labelled("Name", view! { <input type="text" name="name" required autocomplete="username" autocapitalize="none" /> }.into_any())}
            {labelled("Password", view! { <input type="password" name="password" required autocomplete="current-password" /> }.into_any())}
            {submit("Sign in")}
        </form>
    };
    block("card", [complaint.into_any(), provider.into_any(), password.into_any()])
}
