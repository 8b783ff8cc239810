//! Signing in and out. These are plain forms and redirects, and need no script.

use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use tidemark_types::{ApiError, ErrorCode, MINUTE};

use super::failure::{Failure, Query};
use super::oidc::Attempt;
use super::visitor::Visitor;
use super::{Routes, Server, cookies, pages};

const CALLBACK: &str = "/auth/oidc/callback";

pub fn routes() -> Routes {
    vec![
        ("/auth/sign-in", post(with_password)),
        ("/auth/sign-out", post(sign_out)),
        ("/auth/oidc", get(go_to_provider)),
        (CALLBACK, get(come_from_provider)),
    ]
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    password: String,
    /// Where to go on to.
    next: String,
}

/// Only ever a page of Tidemark's own.
fn own_page<'a>(server: &Server, next: &'a str) -> Option<&'a str> {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    (is_plain && next.starts_with(&format!("{}/", server.base)) && !next.starts_with("//") && !next.contains("/.."))
        .then_some(next)
}

fn let_in(server: &Server, request: &Parts, secret: &str, next: &str) -> Response {
    let session = cookies::set(server, request, (cookies::SESSION, secret), server.gate.session_lasts());
    let home = format!("{}/", server.base);
    let headers = AppendHeaders([session, cookies::set(server, request, (cookies::ATTEMPT, ""), 0)]);
    (headers, Redirect::to(own_page(server, next).unwrap_or(&home))).into_response()
}

async fn with_password(visitor: Visitor, request: Parts, Form(fields): Form<Fields>) -> Response {
    let server = visitor.server.clone();
    match server.gate.sign_in(&fields.name, &fields.password, server.door.client(&request)).await {
        Ok(secret) => let_in(&server, &request, &secret, &fields.next),
        Err(error) => pages::sign_in_again(visitor, request, &fields.next, error).await,
    }
}

async fn sign_out(State(server): State<Arc<Server>>, request: Parts) -> Result<Response, Failure> {
    if let Some(secret) = cookies::read(&request.headers, cookies::SESSION) {
        server.gate.sign_out(&secret).await?;
    }
    let removal = cookies::set(&server, &request, (cookies::SESSION, ""), 0);
    Ok(([removal], Redirect::to(&format!("{}/", server.base))).into_response())
}

fn no_provider() -> ApiError {
    ApiError::new(ErrorCode::NotFound, "OpenID Connect is not set up")
}

async fn go_to_provider(visitor: Visitor, request: Parts, Query(fields): Query<Fields>) -> Result<Response, Failure> {
    let server = visitor.server.clone();
    let provider = server.provider.as_ref().ok_or_else(no_provider)?;
    let next = own_page(&server, &fields.next).unwrap_or_default();
    Ok(match provider.begin(format!("{}{CALLBACK}", server.public_url), next).await {
        Ok((address, attempt)) => {
            let cookie = cookies::set(&server, &request, (cookies::ATTEMPT, &attempt.to_string()), 10 * MINUTE);
            ([cookie], Redirect::to(&address)).into_response()
        }
        Err(error) => pages::sign_in_again(visitor, request, next, error).await,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    state: String,
    code: Option<String>,
}

async fn come_from_provider(visitor: Visitor, request: Parts, Query(reply): Query<Reply>) -> Result<Response, Failure> {
    let server = visitor.server.clone();
    let provider = server.provider.as_ref().ok_or_else(no_provider)?;
    let attempt = cookies::read(&request.headers, cookies::ATTEMPT).and_then(|cookie| Attempt::parse(&cookie));
    let next = attempt.as_ref().map(|attempt| attempt.next.clone()).unwrap_or_default();
    let signing_in = async {
        let refused = |why| ApiError::new(ErrorCode::Unauthorized, why);
        let attempt = attempt.filter(|attempt| attempt.state == reply.state);
        let attempt =
            attempt.ok_or_else(|| refused("this sign-in was begun too long ago, or in another browser; try again"))?;
        let code = reply.code.ok_or_else(|| refused("the provider did not sign you in"))?;
        let (name, groups) = provider.finish(format!("{}{CALLBACK}", server.public_url), attempt, code).await?;
        server.gate.sign_in_provided(name, groups, server.door.client(&request)).await
    };
    Ok(match signing_in.await {
        Ok(secret) => let_in(&server, &request, &secret, &next),
        Err(error) => pages::sign_in_again(visitor, request, &next, error).await,
    })
}
