//! The names of the sign-in cookies, and how to read cookies from a request.

use axum::http::{HeaderMap, header};
use cookie::Cookie;

pub const SESSION: &str = "tidemark-session";
/// Holds the state of a sign-in that is in progress at the OpenID Connect provider.
pub const ATTEMPT: &str = "tidemark-attempt";

/// All of the request's cookies, as the value of one `Cookie` header.
pub fn join(headers: &HeaderMap) -> String {
    headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join("; ")
}

pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    Cookie::split_parse(join(headers))
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}
