//! Notices that replace a panel that is empty or has failed.

use leptos::prelude::*;
use tidemark_types::{ApiError, ErrorCode, Name, formatting};

use super::controls::choice;
use super::nothing;
use crate::connection::ServerConnection;
use crate::navigator::Navigator;

pub fn notice(title: impl Into<String>, advice: impl Into<String>, action: AnyView) -> AnyView {
    view! { <div class="notice"><strong>{title.into()}</strong> <p>{formatting::one_line(&advice.into())}</p> {action}</div> }.into_any()
}

pub fn empty(title: &'static str, advice: &'static str) -> AnyView {
    notice(title, advice, nothing())
}

pub fn no_match(filters: &[&str]) -> AnyView {
    let cleared = Navigator::get().params().without(filters).without(&["page"]);
    notice("No match", "Nothing matches these filters.", choice("Clear filters", cleared, false))
}

/// The notice for a failed request. `None` means that the server did not respond.
pub fn failure(error: Option<&ApiError>) -> AnyView {
    let connection = ServerConnection::get();
    let retry =
        || view! { <button type="button" on:click=move |_| connection.refetch()>"Try again"</button> }.into_any();
    let Some(error) = error else { return notice("No response", "Tidemark cannot be reached.", retry()) };
    let message = to_sentence(&error.message);
    match error.code {
        ErrorCode::NotFound => notice("Not found", message, nothing()),
        ErrorCode::Unavailable => notice("No data yet", message, retry()),
        ErrorCode::Unauthorized => {
            let link = view! { <a class="button" rel="external" href=Navigator::get().sign_in_link()>"Sign in"</a> };
            notice("Signed out", message, link.into_any())
        }
        ErrorCode::Forbidden => notice("Not allowed", message, nothing()),
        ErrorCode::Conflict
        | ErrorCode::TooManyRequests
        | ErrorCode::TooLarge
        | ErrorCode::BadRequest
        | ErrorCode::MethodNotAllowed => notice("Cannot show this", message, nothing()),
        ErrorCode::Internal => notice("Something failed", message, retry()),
    }
}

/// Lists the `shown` names, and says how many of the `total` are left out.
pub fn list_names(shown: &[Name], total: u32) -> String {
    match (total as usize).saturating_sub(shown.len()) {
        0 => shown.join(", "),
        hidden => format!("{} and {} more", shown.join(", "), formatting::format_exact(hidden as i64)),
    }
}

/// Turns an error message into a sentence, with a capital letter and a full stop.
pub fn to_sentence(clause: &str) -> String {
    let full_stop = (!clause.ends_with(['.', '?'])).then_some('.');
    let mut letters = clause.chars();
    letters.next().into_iter().map(|first| first.to_ascii_uppercase()).chain(letters).chain(full_stop).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_ends_once() {
        assert_eq!(to_sentence("no such group"), "No such group.");
        assert_eq!(to_sentence("No such group."), "No such group.");
        assert_eq!(to_sentence("did you mean `a`?"), "Did you mean `a`?");
    }

    #[test]
    fn a_list_of_names_counts_those_left_out() {
        let names = [Name::from("a"), Name::from("b")];
        assert_eq!(list_names(&names, 2), "a, b");
        assert_eq!(list_names(&names, 5), "a, b and 3 more");
    }
}
