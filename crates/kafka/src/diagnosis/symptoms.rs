//! Reads librdkafka's complaints.

use super::{Finding, Step};
use crate::client::TIMEOUT;
use crate::connection::Route;

/// What a complaint contains, in lower case; the step that it is about; and what to do. The first that fits counts.
#[rustfmt::skip]
const SYMPTOMS: [(&str, Step, &str); 15] = [
    ("unsupported sasl mechanism", Step::Login, "set `sasl.mechanism` to one that the broker offers"),
    ("not valid in current sasl state", Step::Login, "this listener has no SASL; change `security.protocol` or the port"),
    ("invalid credentials", Step::Login, "the user name or the password is wrong"),
    ("invalid username or password", Step::Login, "the user name or the password is wrong"),
    ("might require sasl", Step::Login, "this listener may want a login; check `security.protocol`"),
    ("sasl ", Step::Login, "the broker refuses the login; check the credentials and `sasl.mechanism`"),
    ("certificate required", Step::Tls, "the broker wants a client certificate; set `ssl.keystore.location`"),
    (" alert ", Step::Tls, "the broker refuses the client's certificate: it is missing, has expired, or is of an authority that the broker does not trust"),
    ("certificate verify failed", Step::Tls, "give the broker's root authority in `ssl.truststore.location`, and check its certificate's names and dates"),
    ("ssl handshake", Step::Tls, "this listener may have no TLS; check `security.protocol` and the port"),
    ("failed to resolve", Step::Address, "check the host's name"),
    ("connection refused", Step::Address, "check the address, and that the broker runs"),
    ("timed out", Step::Address, "check for a firewall, and that the broker is not hung"),
    ("invalid response size", Step::Tls, "this listener wants TLS, or is not Kafka's; check `security.protocol` and the port"),
    ("disconnected", Step::Login, "if the broker runs, its listener may want TLS or a login; check `security.protocol` and the port"),
];

/// `errors` are newest first.
pub fn of_silence(route: &Route, errors: &[String]) -> Finding {
    let errors = Vec::from_iter(errors.iter().map(|error| without_broker(error).trim_end_matches(['?', '.'])));
    let fitting = SYMPTOMS.iter().find_map(|(sign, step, advice)| {
        Some((*step, format!("{}; {advice}", errors.iter().find(|error| error.to_lowercase().contains(sign))?)))
    });
    let unexplained =
        || errors.first().map_or(format!("no answer within {} s", TIMEOUT.as_secs()), ToString::to_string);
    let (step, cause) = fitting.unwrap_or_else(|| (Step::Address, unexplained()));
    Finding::new(step, format!("cannot reach Kafka at {}: {cause}", route.brokers))
}

/// `sasl_ssl://host:9093/bootstrap: what happened`
fn without_broker(error: &str) -> &str {
    error.split_once(": ").filter(|(broker, _)| !broker.contains(' ')).map_or(error, |(_, rest)| rest)
}

pub fn of_creation(error: &str) -> String {
    match error.trim_start_matches("Client creation error: ") {
        cause if cause.contains("mismatch") || cause.contains("Private key check") => {
            "the client's certificate and key do not belong together".to_owned()
        }
        cause if cause.contains("ssl.key.pem") => {
            "the client's key cannot be read; is `ssl.key.password` wrong or missing?".to_owned()
        }
        cause => format!("cannot create a Kafka client: {cause}"),
    }
}
