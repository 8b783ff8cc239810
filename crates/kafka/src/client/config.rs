//! Creates a librdkafka consumer from properties, with defaults under which it changes nothing in the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::KafkaError;

use super::context::LogContext;
use crate::diagnosis::{ConnectError, librdkafka_text};

const DEFAULT_PROPERTIES: [(&str, &str); 7] = [
    ("client.id", "tidemark"),
    ("allow.auto.create.topics", "false"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.metrics.push", "false"),
    ("socket.keepalive.enable", "true"),
    ("reconnect.backoff.max.ms", "2000"),
];

/// librdkafka's timeouts, as multiples of the connection's. Its defaults wait too long for a connection that hangs.
const TIMEOUT_FACTORS: [(&str, u128); 3] =
    [("socket.connection.setup.timeout.ms", 2), ("api.version.request.timeout.ms", 2), ("socket.timeout.ms", 3)];

/// The user's `properties` replace the defaults, and `overrides` replace both.
pub fn create_consumer<'a>(
    properties: &BTreeMap<String, String>,
    overrides: impl Iterator<Item = (&'a str, &'a str)>,
    timeout: Duration,
) -> Result<BaseConsumer<LogContext>, ConnectError> {
    let mut config = ClientConfig::new();
    for (key, factor) in TIMEOUT_FACTORS {
        config.set(key, (factor * timeout.as_millis()).to_string());
    }
    for (key, value) in DEFAULT_PROPERTIES.into_iter().chain(properties.iter().map(|(key, value)| (&**key, &**value))) {
        config.set(key, value);
    }
    for (key, value) in overrides {
        config.set(key, value);
    }
    // librdkafka reports a broker's API versions only in the log of this debug context.
    config.set("debug", properties.get("debug").map_or("feature".to_owned(), |others| format!("feature,{others}")));
    let consumer = config.set_log_level(RDKafkaLogLevel::Debug).create_with_context(LogContext::default());
    consumer.map_err(|error| match error {
        KafkaError::ClientConfig(_, _, key, _) => ConnectError::InvalidSetting { key },
        other => librdkafka_text::classify_creation_error(&other.to_string()),
    })
}

/// Checks that librdkafka accepts the properties. The client is given no broker, so it connects to nothing.
pub fn validate_properties(properties: &BTreeMap<String, String>) -> Result<(), ConnectError> {
    // With Kerberos, librdkafka would run `kinit` for this client too.
    let without_kinit = [("sasl.kerberos.min.time.before.relogin", "0")];
    create_consumer(properties, without_kinit.into_iter(), Duration::from_secs(1)).map(drop)
}
