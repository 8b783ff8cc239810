//! The only code that reads the English of librdkafka's log lines and errors.
//!
//! librdkafka has no other form of these facts. A failed TLS handshake, a refused login and a wrong address all reach
//! the caller as a timeout or a transport error, and only the log tells them apart. A broker's API versions appear
//! only in the debug log, and a client that cannot be created gives only a text. Check these patterns when librdkafka
//! is upgraded.

use std::time::Duration;

use tidemark_core::Broker;

use super::error::{ConnectError, ConnectionStep};

/// Lower-case text to look for in an error, the step that failed, and advice. The first row that matches is used.
#[rustfmt::skip]
const ERROR_PATTERNS: [(&str, ConnectionStep, &str); 17] = [
    ("gssapi error", ConnectionStep::Login, "check the keytab, the principal and `sasl.kerberos.kinit.cmd`"),
    ("invalid_token", ConnectionStep::Login, "the broker refuses the token; check its issuer, audience, scope and expiry"),
    ("unsupported sasl mechanism", ConnectionStep::Login, "set `sasl.mechanism` to one that the broker offers"),
    ("not valid in current sasl state", ConnectionStep::Login, "this listener has no SASL; change `security.protocol` or the port"),
    ("invalid credentials", ConnectionStep::Login, "the user name or the password is wrong"),
    ("invalid username or password", ConnectionStep::Login, "the user name or the password is wrong"),
    ("might require sasl", ConnectionStep::Login, "this listener may want a login; check `security.protocol`"),
    ("sasl ", ConnectionStep::Login, "the broker refuses the login; check the credentials and `sasl.mechanism`"),
    ("certificate required", ConnectionStep::Tls, "the broker wants a client certificate; set `ssl.keystore.location`"),
    (" alert ", ConnectionStep::Tls, "the broker refuses the client's certificate: it is missing, has expired, or comes from an authority that the broker does not trust"),
    ("certificate verify failed", ConnectionStep::Tls, "give the broker's root authority in `ssl.truststore.location`, and check its certificate's names and dates"),
    ("ssl handshake", ConnectionStep::Tls, "this listener may have no TLS; check `security.protocol` and the port"),
    ("failed to resolve", ConnectionStep::Address, "check the host's name"),
    ("connection refused", ConnectionStep::Address, "check the address, and that the broker runs"),
    ("timed out", ConnectionStep::Address, "check for a firewall, and that the broker is not hung; if it is far away, raise --kafka-timeout"),
    ("invalid response size", ConnectionStep::Tls, "this listener wants TLS, or is not Kafka's; check `security.protocol` and the port"),
    ("disconnected", ConnectionStep::Login, "if the broker runs, its listener may want TLS or a login; check `security.protocol` and the port"),
];

/// Explains a failed request for metadata by the errors that librdkafka logged, which are given newest first.
pub fn classify_connection_errors(bootstrap: &str, errors: &[String], timeout: Duration) -> ConnectError {
    let errors = Vec::from_iter(errors.iter().map(|error| strip_broker(error).trim_end_matches(['?', '.'])));
    let matched = ERROR_PATTERNS.iter().find_map(|(pattern, step, advice)| {
        let error = errors.iter().find(|error| error.to_lowercase().contains(pattern))?;
        Some((*step, format!("{error}; {advice}")))
    });
    let newest_error = || {
        errors.first().map_or(
            format!("no answer within {} s; if the brokers are far away, raise --kafka-timeout", timeout.as_secs()),
            ToString::to_string,
        )
    };
    let (step, cause) = matched.unwrap_or_else(|| (ConnectionStep::Address, newest_error()));
    ConnectError::NoMetadata { bootstrap: bootstrap.to_owned(), step, cause }
}

/// Explains why librdkafka could not create a client.
pub fn classify_creation_error(error: &str) -> ConnectError {
    match error.trim_start_matches("Client creation error: ") {
        cause if cause.contains("mismatch") || cause.contains("Private key check") => ConnectError::KeyMismatch,
        cause if cause.contains("ssl.key.pem") => ConnectError::UnreadableKey,
        cause => ConnectError::CreateClient { cause: cause.to_owned() },
    }
}

/// Removes the thread and the timing from `[thrd:name]: message (after 3ms in state CONNECT)`.
pub fn strip_thread_and_timing(line: &str) -> &str {
    let message = line.split_once("]: ").filter(|_| line.starts_with("[thrd:")).map_or(line, |(_, rest)| rest);
    message.split(" (after ").next().unwrap_or(message)
}

/// Removes the broker from `sasl_ssl://host:9093/bootstrap: message`.
fn strip_broker(error: &str) -> &str {
    error.split_once(": ").filter(|(broker, _)| !broker.contains(' ')).map_or(error, |(_, rest)| rest)
}

/// Parses `sasl_ssl://host:9093/1: message`. `None` for a bootstrap address, which has a word in place of the id.
pub fn parse_broker(error: &str) -> Option<Broker> {
    let (address, id) = error.split_once(": ")?.0.rsplit_once('/')?;
    let (host, port) = address.rsplit("://").next()?.rsplit_once(':')?;
    Some(Broker { id: id.parse().ok()?, host: host.trim_matches(['[', ']']).into(), port: port.parse().ok()? })
}

/// Parses `ApiKey ListOffsets (2) Versions 1..11` into the API key and its lowest and highest version.
pub fn parse_api_versions(line: &str) -> Option<(u16, [i16; 2])> {
    let (key, range) = line.split_once("ApiKey ")?.1.split_once('(')?.1.split_once(") Versions ")?;
    let (lowest, highest) = range.trim().split_once("..")?;
    Some((key.parse().ok()?, [lowest.parse().ok()?, highest.parse().ok()?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_is_parsed_only_from_an_error_that_has_its_id() {
        let parse = |error| parse_broker(error).map(|broker| (broker.id, broker.address()));
        assert_eq!(parse("sasl_ssl://kafka-1:9093/7: Connect failed: refused"), Some((7, "kafka-1:9093".to_owned())));
        assert_eq!(parse("127.0.0.1:9092/bootstrap: Connect failed"), None);
        assert_eq!(parse("1/1 brokers are down"), None);
    }
}
