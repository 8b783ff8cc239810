//! What stands in a panel's place when it has nothing to show.

use leptos::prelude::*;
use tidemark_types::{ApiError, ErrorCode};

use super::controls::choice;
use super::nothing;
use crate::address::Address;
use crate::pulse::Pulse;

pub fn notice(title: impl Into<String>, advice: impl Into<String>, action: AnyView) -> AnyView {
    view! { <div class="notice"><strong>{title.into()}</strong> <p>{advice.into()}</p> {action}</div> }.into_any()
}

pub fn empty(title: &'static str, advice: &'static str) -> AnyView {
    notice(title, advice, nothing())
}

pub fn no_match(filters: &[&str]) -> AnyView {
    let cleared = Address::get().params().without(filters).without(&["page"]);
    notice("No match", "Nothing fits these filters.", choice("Clear filters", cleared, false))
}

/// `None` is a server that did not answer.
pub fn failure(error: Option<&ApiError>) -> AnyView {
    let pulse = Pulse::get();
    let retry =
        || view! { <button type="button" on:click=move |_| pulse.fetch_again()>"Try again"</button> }.into_any();
    let Some(error) = error else { return notice("No answer", "Tidemark cannot be reached.", retry()) };
    let sentence = sentence(&error.message);
    match error.code {
        ErrorCode::NotFound => notice("Not found", sentence, nothing()),
        ErrorCode::Unavailable => notice("No figures yet", sentence, retry()),
        ErrorCode::Unauthorized => {
            let link = view! { <a class="button" rel="external" href=Address::get().sign_in()>"Sign in"</a> };
            notice("Signed out", sentence, link.into_any())
        }
        ErrorCode::Forbidden => notice("Not allowed", sentence, nothing()),
        ErrorCode::Conflict
        | ErrorCode::TooManyRequests
        | ErrorCode::TooLarge
        | ErrorCode::BadRequest
        | ErrorCode::MethodNotAllowed => notice("Cannot show this", sentence, nothing()),
        ErrorCode::Internal => notice("Something failed", sentence, retry()),
    }
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().map(|first| first.to_ascii_uppercase()).chain(letters).chain(['.']).collect()
}
