//! Words alerts for each kind of receiver, and sends them. It neither queues nor retries: it says whether to.

mod bodies;
mod email;
mod http;
mod receiver;
mod template;
mod wording;

use std::time::Duration;

pub use self::email::{Email, Encryption, Mailbox};
pub use self::http::{client_for, ping};
pub use self::receiver::{Channel, Endpoint, Receiver, Secret};
pub use self::template::Template;
pub use self::wording::{Letter, one_line};

/// For one attempt, from connecting to the answer.
const PATIENCE: Duration = Duration::from_secs(15);

/// Why a message did not arrive. The cause never holds a secret.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub cause: String,
    /// The receiver refuses this very message, so that trying again would only hold up the next.
    pub is_final: bool,
    pub retry_after: Option<Duration>,
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, is_final: false, retry_after: None }
    }
}

/// Returns what the receiver answered.
pub async fn send(channel: &Channel, letter: &Letter<'_>) -> Result<String, Failure> {
    match channel {
        Channel::Webhook { endpoint, template: None } => {
            http::post(endpoint, bodies::webhook(letter).to_string()).await
        }
        Channel::Webhook { endpoint, template: Some(template) } => send_shaped(endpoint, template, letter).await,
        Channel::Slack(endpoint) => http::post(endpoint, bodies::slack(letter).to_string()).await,
        Channel::Alertmanager(endpoint) => http::post(endpoint, bodies::alertmanager(letter).to_string()).await,
        Channel::PagerDuty { endpoint, routing_key } => {
            http::post(endpoint, bodies::pagerduty(letter, &routing_key.reveal()?).to_string()).await
        }
        Channel::Email(email) => email.send(letter).await,
    }
}

/// A template that fails on one message must not keep that page, and all after it, from being sent.
async fn send_shaped(endpoint: &Endpoint, template: &Template, letter: &Letter<'_>) -> Result<String, Failure> {
    let standard = bodies::webhook(letter);
    match template.render(&standard) {
        Ok(body) => http::post(endpoint, body).await,
        Err(cause) => {
            let answer = http::post(endpoint, standard.to_string()).await?;
            Ok(format!("{answer}, to the standard body, since the template failed: {cause}"))
        }
    }
}

/// The library leaves the choice of its cryptography to the process.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange; the alternative needs a far longer C build")]
pub fn choose_cryptography() {
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// An error with its causes, which is where "connection refused" is.
fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    one_line(&text)
}
