//! Creates a librdkafka consumer from properties, with defaults under which it changes nothing in the cluster.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::KafkaError;

use super::context::LogContext;
use crate::diagnosis::{ConnectError, librdkafka_text};

const DEFAULT_PROPERTIES: [(&str, &str); 9] = [
    ("client.id", "tidemark"),
    ("allow.auto.create.topics", "false"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.metrics.push", "false"),
    ("socket.keepalive.enable", "true"),
    ("reconnect.backoff.max.ms", "2000"),
    // Give up on a connection that hangs well before librdkafka's defaults of 30 s and 60 s.
    ("socket.connection.setup.timeout.ms", "10000"),
    ("socket.timeout.ms", "15000"),
];

/// The user's `properties` replace the defaults, and `overrides` replace both.
pub fn create_consumer<'a>(
    properties: &BTreeMap<String, String>,
    overrides: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<BaseConsumer<LogContext>, ConnectError> {
    let mut config = ClientConfig::new();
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
    create_consumer(properties, std::iter::empty()).map(drop)
}
