//! The page of accounts and API tokens, for admins.

use leptos::prelude::*;
use tidemark_types::{CreateTokenRequest, DAY, NoQuery, Principal, RevokeTokenRequest, Role};

use crate::api_resource::ApiResource;
use crate::mutation::{Feedback, Mutation};
use crate::navigator::{Navigator, Params, paths};
use crate::routing::{Navigation, Page};
use crate::time::Zone;
use crate::widgets::form::{Fields, button, form, input, select, submit};
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, fragment, heading, name, nothing, section, text};
use crate::{backend, layout};

pub const PAGE: Page = Page { path: paths::ACCOUNTS, view: page, navigation: Navigation::Hidden };

fn page() -> AnyView {
    let principals = ApiResource::new(NoQuery::default, backend::people);
    let mutation = Mutation::new();
    let title = || "Accounts and tokens".to_owned();
    let up = Signal::stored(Navigator::get().link(paths::CHANGES, Params::default()));
    let lists = principals.main_view("skeleton-list", move |principals, _| {
        let example = view! { <pre>"tidemark user add NAME --role admin"</pre> }.into_any();
        let accounts = match principals.accounts.as_slice() {
            [] => notice("No local accounts", "Add accounts on the server's command line:", example),
            accounts => credential_table("Accounts", accounts, None),
        };
        let tokens = if principals.tokens.is_empty() {
            nothing()
        } else {
            credential_table("Tokens", &principals.tokens, Some(mutation))
        };
        fragment([
            section("Accounts", nothing(), accounts),
            section("API tokens", nothing(), fragment([tokens, token_form(mutation)])),
        ])
    });
    layout::page(
        title,
        principals.server_info(),
        fragment([heading(Some(("Changes", up)), title, nothing()), block("never-stale", [lists, mutation.outcome()])]),
    )
}

/// A table of accounts or tokens. With `revoking`, each row has a Revoke button.
fn credential_table(label: &'static str, credentials: &[Principal], revoking: Option<Mutation>) -> AnyView {
    let columns = [
        column("Name", "row-title"),
        column("Role", "description"),
        column("Added", ""),
        column("Expires", ""),
        column("Revoke", "action"),
    ];
    let rows = credentials.iter().map(|credential| {
        let token_name = credential.name.to_string();
        let revoke = revoking.map(|mutation| {
            button("Revoke", move || {
                mutation.run(backend::revoke_token(RevokeTokenRequest { name: token_name.clone() }), |token| {
                    Feedback::Success(format!("{} is revoked.", token.name))
                })
            })
        });
        let expiry =
            credential.expires_at.map_or_else(|| text("muted", "never"), |at| text("", Zone::get().format_date(at)));
        row(
            &credential.name,
            [
                name(&credential.name),
                text("", credential.grant.to_string()),
                text("", Zone::get().format_date(credential.created_at)),
                expiry,
            ]
            .into_iter()
            .chain(revoke),
        )
    });
    table("cards wrapping", label, &columns[..4 + usize::from(revoking.is_some())], rows)
}

fn token_form(mutation: Mutation) -> AnyView {
    let roles = Role::ALL.map(|role| (role.key().to_owned(), role.key().to_owned())).into();
    let spans = [("30", "30 days"), ("365", "a year"), ("", "until revoked")]
        .map(|(days, label)| (days.to_owned(), label.to_owned()))
        .into();
    let fields = [
        input("Name", "name", None, None),
        select("Role", "role", roles, Role::Viewer.key()),
        input("Teams (operators only)", "teams", None, Some("all")),
        input("Clusters (operators only)", "clusters", None, Some("all")),
        select("Valid for", "days", spans, "365"),
        submit("Add a token"),
    ];
    form("fields", fields, move |fields| {
        mutation.run(backend::add_token(token_request(&fields)), |new| {
            Feedback::Success(format!("Copy the token now. It is not shown again: {}", new.token))
        });
    })
}

fn token_request(fields: &Fields) -> CreateTokenRequest {
    let names = |field| {
        fields.get(field).iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect()
    };
    CreateTokenRequest {
        name: fields.get("name").unwrap_or_default(),
        role: Role::ALL.into_iter().find(|role| fields.get("role").as_deref() == Some(role.key())).unwrap_or_default(),
        teams: names("teams"),
        clusters: names("clusters"),
        duration_ms: fields.get("days").and_then(|days| Some(days.parse::<i64>().ok()? * DAY)),
    }
}
