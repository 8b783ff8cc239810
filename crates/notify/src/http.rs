//! One HTTP attempt, and what its answer means.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, redirect};

use crate::wording::clipped;
use crate::{Endpoint, Failure, PATIENCE, Secret, choose_cryptography, one_line, with_causes};

/// These are about the message. Any other refusal is about the receiver or its settings, and may be mended.
const FINAL: [u16; 3] = [400, 413, 422];
const QUOTED: usize = 200;

/// Each is made at its first use. A machine with no CA certificates can still reach `http://`.
pub fn client_for(url: &reqwest::Url) -> Result<&'static reqwest::Client, String> {
    static CLIENTS: [OnceLock<reqwest::Client>; 2] = [OnceLock::new(), OnceLock::new()];
    let is_secure = url.scheme() == "https";
    let slot = &CLIENTS[usize::from(is_secure)];
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    choose_cryptography();
    // A redirect would turn a POST into a GET, and its success would be taken for delivery.
    let builder =
        reqwest::Client::builder().timeout(PATIENCE).redirect(redirect::Policy::none()).user_agent("Tidemark");
    let client = if is_secure { builder } else { builder.tls_certs_only([]) }.build();
    client.map(|client| slot.get_or_init(|| client)).map_err(|error| with_causes(&error))
}

pub async fn post(endpoint: &Endpoint, body: String) -> Result<String, Failure> {
    let (url, mut headers) = endpoint.resolve()?;
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    attempt(client_for(&url)?.post(url).headers(headers).body(body)).await
}

pub async fn ping(url: &Secret) -> Result<String, Failure> {
    let url = url.as_url()?;
    attempt(client_for(&url)?.get(url)).await
}

async fn attempt(request: RequestBuilder) -> Result<String, Failure> {
    let response = request.send().await.map_err(|error| with_causes(&error.without_url()))?;
    if response.status().is_success() {
        Ok(format!("HTTP {}", response.status()))
    } else {
        Err(refusal(response).await)
    }
}

async fn refusal(mut response: Response) -> Failure {
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let path = response.url().path().to_owned();
    let start = response.chunk().await.ok().flatten().unwrap_or_default();
    // Many servers repeat the path in a refusal, and the path may be the secret.
    let said = String::from_utf8_lossy(&start);
    let said = if path.len() > 1 { said.replace(&path, "…") } else { said.into_owned() };
    let cause = match clipped(&one_line(said.trim()), QUOTED) {
        said if said.is_empty() => format!("HTTP {status}"),
        said => format!("HTTP {status}: {said}"),
    };
    Failure { cause, is_final: FINAL.contains(&status.as_u16()), retry_after: retry_after.map(Duration::from_secs) }
}
