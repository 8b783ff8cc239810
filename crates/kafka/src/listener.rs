//! Keeps what librdkafka says in the background, which is often the real cause of a timeout.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use tidemark_core::Broker;

use crate::diagnosis::Versions;
use crate::lock;

const KEPT_ERRORS: usize = 6;

#[derive(Default)]
pub struct Listener {
    /// Newest first.
    errors: Mutex<VecDeque<String>>,
    /// The last broker that failed, of those that the cluster has named.
    failed_broker: Mutex<Option<Broker>>,
    versions: Mutex<Versions>,
    heard: AtomicBool,
}

impl Listener {
    /// Since it was last asked.
    pub fn has_heard(&self) -> bool {
        self.heard.swap(false, Ordering::Relaxed)
    }

    pub fn errors(&self) -> Vec<String> {
        lock(&self.errors).iter().cloned().collect()
    }

    pub fn forget_errors(&self) {
        lock(&self.errors).clear();
        *lock(&self.failed_broker) = None;
    }

    pub fn failed_broker(&self) -> Option<Broker> {
        lock(&self.failed_broker).clone()
    }

    pub fn versions(&self) -> MutexGuard<'_, Versions> {
        lock(&self.versions)
    }

    fn note_error(&self, reason: &str) {
        let reason = reason.split_once("]: ").filter(|_| reason.starts_with("[thrd:")).map_or(reason, |(_, rest)| rest);
        if let Some(broker) = broker_named_in(reason) {
            *lock(&self.failed_broker) = Some(broker);
        }
        let mut errors = lock(&self.errors);
        errors.truncate(KEPT_ERRORS - 1);
        errors.push_front(reason.split(" (after ").next().unwrap_or(reason).to_owned());
    }
}

/// `sasl_ssl://host:9093/1: what happened`. A bootstrap address has a word in place of the id.
fn broker_named_in(error: &str) -> Option<Broker> {
    let (address, id) = error.split_once(": ")?.0.rsplit_once('/')?;
    let (host, port) = address.rsplit("://").next()?.rsplit_once(':')?;
    Some(Broker { id: id.parse().ok()?, host: host.trim_matches(['[', ']']).into(), port: port.parse().ok()? })
}

impl ClientContext for Listener {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.heard.store(true, Ordering::Relaxed);
        match facility {
            "APIVERSION" | "FEATURE" => return self.versions().note(message),
            "FAIL" => self.note_error(message),
            _ => {}
        }
        tracing::debug!(target: "librdkafka", "{facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.heard.store(true, Ordering::Relaxed);
        tracing::debug!(target: "librdkafka", "{error}: {reason}");
        if !matches!(
            error.rdkafka_error_code(),
            Some(RDKafkaErrorCode::AllBrokersDown | RDKafkaErrorCode::GroupAuthorizationFailed)
        ) {
            self.note_error(reason);
        }
    }
}

impl ConsumerContext for Listener {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_a_broker_only_if_the_cluster_did() {
        let named = |error| broker_named_in(error).map(|broker| (broker.id, broker.address()));
        assert_eq!(named("sasl_ssl://kafka-1:9093/7: Connect failed: refused"), Some((7, "kafka-1:9093".to_owned())));
        assert_eq!(named("127.0.0.1:9092/bootstrap: Connect failed"), None);
        assert_eq!(named("1/1 brokers are down"), None);
    }
}
