//! Makes one HTTP request, and turns the response into a result.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, redirect};

use crate::crypto::install_crypto_provider;
use crate::failure::SendError;
use crate::secret::Secret;
use crate::text::{format_error, one_line, truncate};

/// For one attempt, from connecting to the end of the response.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_QUOTED_CHARS: usize = 200;

/// The statuses that reject the notification itself. Any other is about the receiver or its settings, which can be fixed.
pub const BODY_REJECTED: &[StatusCode] =
    &[StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];

/// The HTTP client cannot be built, for example because the machine has no CA certificates.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ClientError(String);

/// Returns the shared client for the scheme of `url`, and builds it on first use. The client for `http://` loads no CA
/// certificates, so that it works on a machine that has none.
///
/// The `kafka` crate builds its own client for logins; its `security/http_client.rs` says why.
pub fn client_for(url: &Url) -> Result<&'static Client, ClientError> {
    static HTTP: OnceLock<Client> = OnceLock::new();
    static HTTPS: OnceLock<Client> = OnceLock::new();
    let is_https = url.scheme() == "https";
    let slot = if is_https { &HTTPS } else { &HTTP };
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    install_crypto_provider();
    // A redirect would turn a POST into a GET, whose success would count as a delivery.
    let builder = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).user_agent("Tidemark");
    let builder = if is_https { builder } else { builder.tls_certs_only([]) };
    let client = builder.build().map_err(|error| ClientError(format_error(&error)))?;
    Ok(slot.get_or_init(|| client))
}

/// Sends the heartbeat, a GET request.
pub async fn ping(url: &Secret) -> Result<String, SendError> {
    let url = url.as_url().map_err(SendError::retryable)?;
    let client = client_for(&url).map_err(SendError::retryable)?;
    execute(client.get(url), BODY_REJECTED).await
}

/// Returns the status of a successful response, as text. A response with one of `final_statuses` is not to be retried.
pub async fn execute(request: RequestBuilder, final_statuses: &[StatusCode]) -> Result<String, SendError> {
    let response = request.send().await.map_err(|error| SendError::retryable(format_error(&error.without_url())))?;
    let status = response.status();
    if status.is_success() {
        return Ok(format!("HTTP {status}"));
    }
    let retry_after = retry_after(&response);
    let quote = quote_body(response).await;
    let cause = if quote.is_empty() { format!("HTTP {status}") } else { format!("HTTP {status}: {quote}") };
    Err(SendError { cause, is_final: final_statuses.contains(&status), retry_after })
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// Returns the start of the body, on one line.
async fn quote_body(mut response: Response) -> String {
    let path = response.url().path().to_owned();
    let first_chunk = response.chunk().await.ok().flatten().unwrap_or_default();
    let body = String::from_utf8_lossy(&first_chunk);
    // Many servers repeat the path in an error, and the path may be the secret.
    let body = if path.len() > 1 { body.replace(&path, "…") } else { body.into_owned() };
    truncate(&one_line(body.trim()), MAX_QUOTED_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::MockServer;

    async fn ping_with_response(status: u16, headers: &str, body: &str) -> Result<String, SendError> {
        let server = MockServer::start(status, headers, body);
        ping(&Secret::Plain(format!("{}/s3cret", server.url))).await
    }

    #[tokio::test]
    async fn retry_after_is_read_as_seconds() {
        let failure = ping_with_response(429, "Retry-After: 7\r\n", "").await.unwrap_err();
        assert_eq!(failure.retry_after, Some(Duration::from_secs(7)));
        let failure = ping_with_response(429, "Retry-After: soon\r\n", "").await.unwrap_err();
        assert_eq!(failure.retry_after, None);
    }

    #[tokio::test]
    async fn a_redirect_is_a_failure() {
        let failure = ping_with_response(302, "Location: /other\r\n", "").await.unwrap_err();
        assert_eq!(failure, SendError::retryable("HTTP 302 Found"));
    }

    #[tokio::test]
    async fn an_error_body_is_quoted_on_one_line_without_the_path() {
        let failure = ping_with_response(404, "", "no route\n/s3cret").await.unwrap_err();
        assert_eq!(failure.cause, "HTTP 404 Not Found: no route\\n…");
    }
}
