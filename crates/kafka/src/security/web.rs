//! The HTTP client that asks for tokens and credentials.

use reqwest::{Certificate, Client, redirect};

use crate::client::TIMEOUT;

/// `authorities` are PEM, and stand in for the system's. A machine that has none can still reach `http://`.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange; the alternative needs a far longer C build")]
pub fn client(authorities: Option<&str>) -> Result<Client, String> {
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = || Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).user_agent("Tidemark");
    let built = match authorities {
        Some(pem) => {
            Certificate::from_pem_bundle(pem.as_bytes()).and_then(|roots| builder().tls_certs_only(roots).build())
        }
        None => builder().build().or_else(|_| builder().tls_certs_only([]).build()),
    };
    built.map_err(root_cause)
}

pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
