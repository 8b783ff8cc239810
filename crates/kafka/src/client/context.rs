//! Records what librdkafka logs in the background, which is often the real cause of a timeout.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use tidemark_core::Broker;

use crate::diagnosis::{ApiVersions, ConnectError, librdkafka_text};
use crate::lock;

const MAX_ERRORS: usize = 6;

/// It has no thread. rdkafka calls it on the thread that drains the client's events.
#[derive(Default)]
pub struct LogContext {
    /// Newest first.
    errors: Mutex<VecDeque<String>>,
    /// The last broker that failed, not counting bootstrap addresses.
    failed_broker: Mutex<Option<Broker>>,
    api_versions: Mutex<ApiVersions>,
    had_event: AtomicBool,
}

impl LogContext {
    /// Whether a log line or an error has arrived since the last call.
    pub fn take_had_event(&self) -> bool {
        self.had_event.swap(false, Ordering::Relaxed)
    }

    /// Newest first.
    pub fn errors(&self) -> Vec<String> {
        lock(&self.errors).iter().cloned().collect()
    }

    pub fn clear_errors(&self) {
        lock(&self.errors).clear();
        *lock(&self.failed_broker) = None;
    }

    pub fn failed_broker(&self) -> Option<Broker> {
        lock(&self.failed_broker).clone()
    }

    pub fn check_api_versions(&self) -> Result<(), ConnectError> {
        lock(&self.api_versions).check()
    }

    fn record_api_versions(&self, line: &str) {
        if let Some((api_key, versions)) = librdkafka_text::parse_api_versions(line) {
            lock(&self.api_versions).insert(api_key, versions);
        }
    }

    fn record_error(&self, line: &str) {
        let error = librdkafka_text::strip_thread_and_timing(line);
        if let Some(broker) = librdkafka_text::parse_broker(error) {
            *lock(&self.failed_broker) = Some(broker);
        }
        let mut errors = lock(&self.errors);
        errors.truncate(MAX_ERRORS - 1);
        errors.push_front(error.to_owned());
    }
}

impl ClientContext for LogContext {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.had_event.store(true, Ordering::Relaxed);
        match facility {
            "APIVERSION" | "FEATURE" => return self.record_api_versions(message),
            "FAIL" => self.record_error(message),
            _ => {}
        }
        tracing::debug!(target: "librdkafka", "{facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.had_event.store(true, Ordering::Relaxed);
        tracing::debug!(target: "librdkafka", "{error}: {reason}");
        if !matches!(
            error.rdkafka_error_code(),
            Some(RDKafkaErrorCode::AllBrokersDown | RDKafkaErrorCode::GroupAuthorizationFailed)
        ) {
            self.record_error(reason);
        }
    }
}

impl ConsumerContext for LogContext {}
