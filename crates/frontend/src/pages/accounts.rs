//! Accounts and API tokens, for admins.

use leptos::prelude::*;
use tidemark_types::{ClusterQuery, DAY, Holder, RevokeOrder, Role, TokenOrder};

use crate::act::Act;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::time::Zone;
use crate::widgets::form::{Fields, button, form, input, select, submit};
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, heading, name, nothing, section, several, text};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::PEOPLE, view: page, navigation: Navigation::Hidden };

fn page() -> AnyView {
    let (people, act) = (Live::new(ClusterQuery::default, backend::people), Act::new());
    let (title, up) =
        (|| "People and tokens".to_owned(), Signal::stored(Address::get().link(paths::CHANGES, Params::default())));
    let lists = people.main_view("of-list", move |people, _| {
        let example = view! { <pre>"tidemark user add NAME --role admin"</pre> }.into_any();
        let accounts = match people.accounts.as_slice() {
            [] => notice("No local accounts", "They are managed on the server's command line.", example),
            accounts => holders("Accounts", accounts, None),
        };
        let tokens = if people.tokens.is_empty() { nothing() } else { holders("Tokens", &people.tokens, Some(act)) };
        several([
            section("Accounts", nothing(), accounts),
            section("API tokens", nothing(), several([tokens, token_form(act)])),
        ])
    });
    frame::page(
        title,
        people.contact(),
        several([heading(Some(("Changes", up)), title, nothing()), block("current", [lists, act.outcome()])]),
    )
}

/// With `revoking`, each has a button for it.
fn holders(label: &'static str, holders: &[Holder], revoking: Option<Act>) -> AnyView {
    let columns = [
        column("Name", "lead"),
        column("Role", "what"),
        column("Added", ""),
        column("Expires", ""),
        column("Revoke", "action"),
    ];
    let rows = holders.iter().map(|holder| {
        let revoked = holder.name.to_string();
        let revoke = revoking.map(|act| {
            button("Revoke", move || {
                act.run(backend::revoke_token(RevokeOrder { name: revoked.clone() }), |token| {
                    Ok(format!("{} is revoked.", token.name))
                })
            })
        });
        let expiry = holder.expires_at.map_or_else(|| text("quiet", "never"), |at| text("", Zone::get().date(at)));
        row(
            &holder.name,
            [
                name(&holder.name),
                text("", holder.grant.to_string()),
                text("", Zone::get().date(holder.created_at)),
                expiry,
            ]
            .into_iter()
            .chain(revoke),
        )
    });
    table("cards prose", label, &columns[..4 + usize::from(revoking.is_some())], rows)
}

fn token_form(act: Act) -> AnyView {
    let roles = Role::ALL.map(|role| (role.key().to_owned(), role.key().to_owned())).into();
    let spans = [("30", "30 days"), ("365", "a year"), ("", "until revoked")]
        .map(|(days, label)| (days.to_owned(), label.to_owned()))
        .into();
    let fields = [
        input("Name", "name", None, None),
        select("Role", "role", roles, Role::Viewer.key()),
        input("An operator's teams", "teams", None, Some("all")),
        input("And clusters", "clusters", None, Some("all")),
        select("Valid", "days", spans, "365"),
        submit("Add a token"),
    ];
    form("fields", fields, move |fields| {
        act.run(backend::add_token(order(&fields)), |new| {
            Ok(format!("Copy it now, as it is not shown again: {}", new.token))
        });
    })
}

fn order(fields: &Fields) -> TokenOrder {
    let names = |field| {
        fields.get(field).iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect()
    };
    TokenOrder {
        name: fields.get("name").unwrap_or_default(),
        role: Role::ALL.into_iter().find(|role| fields.get("role").as_deref() == Some(role.key())).unwrap_or_default(),
        teams: names("teams"),
        clusters: names("clusters"),
        duration_ms: fields.get("days").and_then(|days| Some(days.parse::<i64>().ok()? * DAY)),
    }
}
