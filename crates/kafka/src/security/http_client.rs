//! The HTTP client that fetches OAuth tokens and AWS credentials.
//!
//! The `notify` crate builds its own client. Sharing one would make this crate depend on `notify`, and the two differ:
//! this client can trust a truststore from the settings, and has a shorter timeout because a poll waits for it.

use std::time::Duration;

use reqwest::{Certificate, Client, redirect};

use super::error::SecurityError;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// `trusted_pem` replaces the system's CA certificates.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange; the alternative needs a far longer C build")]
pub fn build(trusted_pem: Option<&str>) -> Result<Client, SecurityError> {
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder =
        || Client::builder().timeout(REQUEST_TIMEOUT).redirect(redirect::Policy::none()).user_agent("Tidemark");
    let client = match trusted_pem {
        Some(pem) => {
            Certificate::from_pem_bundle(pem.as_bytes()).and_then(|roots| builder().tls_certs_only(roots).build())
        }
        // The first build fails on a machine with no CA certificates, which must still reach `http://` addresses.
        // The scheme is not known here, because AWS's credential chain chooses its own addresses.
        None => builder().build().or_else(|_| builder().tls_certs_only([]).build()),
    };
    client.map_err(root_cause)
}

/// Keeps only the innermost cause, such as "connection refused". The URL is dropped, because it may hold a secret.
pub fn root_cause(error: reqwest::Error) -> SecurityError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    SecurityError::Http(causes.last().map(ToString::to_string).unwrap_or_default())
}
