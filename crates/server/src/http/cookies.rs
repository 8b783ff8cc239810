//! The cookies of sign-in, which no script can read and no other site can have sent with a form.

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite};
use tidemark_types::Millis;

use super::Server;

pub const SESSION: &str = "tidemark-session";
/// Holds a sign-in that is under way at the provider.
pub const ATTEMPT: &str = "tidemark-attempt";

pub fn all(headers: &HeaderMap) -> String {
    headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join("; ")
}

pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    Cookie::split_parse(all(headers))
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

/// One that lasts no time is removed.
pub fn set(server: &Server, request: &Parts, (name, value): (&str, &str), lasts: Millis) -> (HeaderName, String) {
    let cookie = Cookie::build((name, value))
        .path(if server.base.is_empty() { "/" } else { &server.base })
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(server.door.is_secure(request))
        .max_age(cookie::time::Duration::seconds((lasts + 999) / 1_000));
    (header::SET_COOKIE, cookie.to_string())
}
