//! Keeps what librdkafka says in the background, which is often the real cause of a timeout.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use crate::diagnosis::Versions;
use crate::lock;

const KEPT_ERRORS: usize = 6;

#[derive(Default)]
pub struct Listener {
    /// Newest first.
    errors: Mutex<VecDeque<String>>,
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
    }

    pub fn versions(&self) -> MutexGuard<'_, Versions> {
        lock(&self.versions)
    }

    fn note_error(&self, reason: &str) {
        let reason = reason.split_once("]: ").filter(|_| reason.starts_with("[thrd:")).map_or(reason, |(_, rest)| rest);
        let mut errors = lock(&self.errors);
        errors.truncate(KEPT_ERRORS - 1);
        errors.push_front(reason.split(" (after ").next().unwrap_or(reason).to_owned());
    }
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
