//! A mock OAuth token issuer. Its tokens are unsigned, which Kafka's validator for tests accepts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;
use tiny_http::{Response, Server};

pub struct OAuthIssuer {
    pub url: String,
    pub tokens_issued: Arc<AtomicUsize>,
    pub is_down: Arc<AtomicBool>,
}

impl OAuthIssuer {
    pub fn token(seconds: u64) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let parts = [json!({"alg": "none"}), json!({"sub": "admin", "iat": now - 1.0, "exp": now + seconds as f64})];
        parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()) + ".").concat()
    }

    /// Issues tokens that last `seconds` to one client, given as `id:secret`.
    pub fn start(client: &str, seconds: u64) -> Self {
        let server = Server::http("127.0.0.1:0").expect("a port is free");
        let issuer = Self {
            url: format!("http://{}/token", server.server_addr()),
            tokens_issued: Arc::default(),
            is_down: Arc::default(),
        };
        let issued = issuer.tokens_issued.clone();
        let is_down = issuer.is_down.clone();
        let expected = format!("Basic {}", BASE64_STANDARD.encode(client));
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let (status, body) = match request.headers().iter().any(|header| header.value == *expected) {
                    _ if is_down.load(Ordering::Relaxed) => (503, json!({})),
                    false => (401, json!({"error": "invalid_client"})),
                    true => (200, json!({"access_token": Self::token(seconds), "expires_in": seconds})),
                };
                issued.fetch_add(usize::from(status == 200), Ordering::Relaxed);
                request.respond(Response::from_string(body.to_string()).with_status_code(status)).ok();
            }
        });
        issuer
    }
}
