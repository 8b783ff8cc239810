//! The routes for signing in and out. They use plain forms and redirects, and need no JavaScript.

use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderName, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use cookie::{Cookie, SameSite};
use serde::Deserialize;
use tidemark_types::formatting::one_line;
use tidemark_types::{ApiError, ErrorCode, MINUTE, Millis};

use super::caller::CallerContext;
use super::error::{ErrorResponse, Query};
use super::oidc::Attempt;
use super::oidc_claims::Identity;
use super::state::{Routes, ServerState};
use super::{cookies, pages};

const CALLBACK_PATH: &str = "/auth/oidc/callback";

pub fn routes() -> Routes {
    vec![
        ("/auth/sign-in", post(sign_in_with_password)),
        ("/auth/sign-out", post(sign_out)),
        ("/auth/oidc", get(start_oidc)),
        (CALLBACK_PATH, get(finish_oidc)),
    ]
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignInForm {
    name: String,
    password: String,
    /// The path to open after signing in.
    next: String,
}

/// Returns `next` only if it is a path within Tidemark, so that sign-in cannot redirect to another site.
fn safe_redirect_target<'a>(server: &ServerState, next: &'a str) -> Option<&'a str> {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    (is_plain && next.starts_with(&format!("{}/", server.base)) && !next.starts_with("//") && !next.contains("/.."))
        .then_some(next)
}

/// Builds a `Set-Cookie` header. Scripts cannot read the cookie, and browsers do not send it with a form from another
/// site. A `max_age` of zero removes the cookie.
fn set_cookie(
    server: &ServerState,
    request: &Parts,
    (name, value): (&str, &str),
    max_age: Millis,
) -> (HeaderName, String) {
    let cookie = Cookie::build((name, value))
        .path(if server.base.is_empty() { "/" } else { &server.base })
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(server.guard.is_secure(request))
        .max_age(cookie::time::Duration::seconds((max_age + 999) / 1_000));
    (header::SET_COOKIE, cookie.to_string())
}

fn signed_in_response(server: &ServerState, request: &Parts, secret: &str, next: &str) -> Response {
    let session = set_cookie(server, request, (cookies::SESSION, secret), server.authenticator.session_lifetime());
    let home = format!("{}/", server.base);
    let headers = AppendHeaders([session, set_cookie(server, request, (cookies::ATTEMPT, ""), 0)]);
    (headers, Redirect::to(safe_redirect_target(server, next).unwrap_or(&home))).into_response()
}

async fn sign_in_with_password(context: CallerContext, request: Parts, Form(form): Form<SignInForm>) -> Response {
    let server = context.server.clone();
    match server.authenticator.sign_in(&form.name, &form.password, server.guard.client_address(&request)).await {
        Ok(secret) => signed_in_response(&server, &request, &secret, &form.next),
        Err(error) => pages::render_sign_in_error(context, request, &form.next, error).await,
    }
}

async fn sign_out(State(server): State<Arc<ServerState>>, request: Parts) -> Result<Response, ErrorResponse> {
    if let Some(secret) = cookies::read(&request.headers, cookies::SESSION) {
        server.authenticator.sign_out(&secret).await?;
    }
    let removal = set_cookie(&server, &request, (cookies::SESSION, ""), 0);
    Ok(([removal], Redirect::to(&format!("{}/", server.base))).into_response())
}

fn no_provider() -> ApiError {
    ApiError::new(ErrorCode::NotFound, "OpenID Connect is not set up")
}

async fn start_oidc(
    context: CallerContext,
    request: Parts,
    Query(form): Query<SignInForm>,
) -> Result<Response, ErrorResponse> {
    let server = context.server.clone();
    let provider = server.provider.as_ref().ok_or_else(no_provider)?;
    let next = safe_redirect_target(&server, &form.next).unwrap_or_default();
    Ok(match provider.begin(format!("{}{CALLBACK_PATH}", server.public_url), next).await {
        Ok((url, attempt)) => {
            let cookie = set_cookie(&server, &request, (cookies::ATTEMPT, &attempt.to_string()), 10 * MINUTE);
            ([cookie], Redirect::to(&url)).into_response()
        }
        Err(error) => pages::render_sign_in_error(context, request, next, error).await,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CallbackQuery {
    state: String,
    code: Option<String>,
}

async fn finish_oidc(
    context: CallerContext,
    request: Parts,
    Query(query): Query<CallbackQuery>,
) -> Result<Response, ErrorResponse> {
    let server = context.server.clone();
    let provider = server.provider.as_ref().ok_or_else(no_provider)?;
    let attempt = cookies::read(&request.headers, cookies::ATTEMPT).and_then(|cookie| Attempt::parse(&cookie));
    let next = attempt.as_ref().map(|attempt| attempt.next.clone()).unwrap_or_default();
    let signing_in = async {
        let unauthorized = |message| ApiError::new(ErrorCode::Unauthorized, message);
        let attempt = attempt.filter(|attempt| attempt.state == query.state);
        let attempt = attempt
            .ok_or_else(|| unauthorized("this sign-in has expired, or was started in another browser; try again"))?;
        let code = query.code.ok_or_else(|| unauthorized("the provider did not sign you in"))?;
        let Identity { name, groups, problems } =
            provider.finish(format!("{}{CALLBACK_PATH}", server.public_url), attempt, code).await?;
        problems.iter().for_each(|problem| tracing::warn!("the sign-in of {}: {problem}", one_line(&name)));
        let signed_in =
            server.authenticator.sign_in_with_oidc(name, groups, server.guard.client_address(&request)).await;
        signed_in.map_err(|error| ApiError::new(error.code, [&[&*error.message], &problems[..]].concat().join("; ")))
    };
    Ok(match signing_in.await {
        Ok(secret) => signed_in_response(&server, &request, &secret, &next),
        Err(error) => pages::render_sign_in_error(context, request, &next, error).await,
    })
}
