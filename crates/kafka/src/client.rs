//! A librdkafka handle, set up so that it changes nothing unasked.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;
use rdkafka::types::RDKafka;
use rdkafka::{ClientConfig, ClientContext};

use crate::connection::{Connection, Route};
use crate::lock;

/// How long one call may take. A call to a dead broker spins a core until then, so it is short.
pub const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Client {
    consumer: BaseConsumer<Listener>,
    connection: Connection,
    route: Arc<Route>,
}

/// Keeps what librdkafka says in the background, which is often the real cause of a timeout.
#[derive(Default)]
struct Listener {
    last_error: Mutex<Option<String>>,
    heard: AtomicBool,
}

impl ClientContext for Listener {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.heard.store(true, Ordering::Relaxed);
        tracing::debug!(target: "librdkafka", "{facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.heard.store(true, Ordering::Relaxed);
        tracing::debug!(target: "librdkafka", "{error}: {reason}");
        let code = error.rdkafka_error_code();
        if !matches!(code, Some(RDKafkaErrorCode::AllBrokersDown | RDKafkaErrorCode::GroupAuthorizationFailed)) {
            let without_timing = reason.split(" (after ").next().unwrap_or(reason);
            *lock(&self.last_error) = Some(without_timing.to_owned());
        }
    }
}

impl ConsumerContext for Listener {}

impl Client {
    pub fn new(connection: &Connection, settings: &[(&str, &str)]) -> Result<Self, String> {
        let (route, mut config) = (connection.route()?, ClientConfig::new());
        config
            .set("bootstrap.servers", &route.brokers)
            .set("client.id", "tidemark")
            .set("allow.auto.create.topics", "false")
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("enable.metrics.push", "false")
            .set("socket.keepalive.enable", "true")
            .set("reconnect.backoff.max.ms", "2000");
        for (key, value) in settings {
            config.set(*key, *value);
        }
        let consumer = config.create_with_context(Listener::default());
        let consumer = consumer.map_err(|error| format!("cannot create a Kafka client: {error}"))?;
        Ok(Self { consumer, connection: connection.clone(), route })
    }

    /// Whether the connection has changed since, so that a new handle is needed.
    pub fn is_outdated(&self) -> bool {
        !self.connection.still_leads_by(&self.route)
    }

    pub fn raw(&self) -> *mut RDKafka {
        self.consumer.client().native_ptr()
    }

    /// Hands background events to the listener; left alone, they would pile up.
    pub fn drain_events(&self) {
        loop {
            let polled = self.consumer.poll(Duration::ZERO).is_some();
            if !self.consumer.context().heard.swap(false, Ordering::Relaxed) && !polled {
                return;
            }
        }
    }

    /// Also refreshes the leaders that this handle's other calls use.
    pub fn metadata(&self) -> Result<Metadata, String> {
        let metadata = self.consumer.fetch_metadata(None, TIMEOUT);
        self.drain_events();
        let mut last_error = lock(&self.consumer.context().last_error);
        if metadata.is_ok() {
            *last_error = None;
        }
        let cause = || last_error.clone().unwrap_or_else(|| format!("no answer within {} s", TIMEOUT.as_secs()));
        metadata.map_err(|_| format!("cannot reach Kafka at {}: {}", self.route.brokers, cause()))
    }
}
