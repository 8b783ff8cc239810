//! An OAUTHBEARER token and its lifetime.

use std::time::{Duration, Instant};

const MAX_LIFETIME: Duration = Duration::from_secs(86_400);

pub struct Token {
    pub value: String,
    pub lifetime: Duration,
    pub issued_at: Instant,
    /// SASL extensions as librdkafka takes them: key, value, key, value.
    pub extensions: Vec<String>,
}

impl Token {
    pub(super) fn new(value: String, lifetime: Duration, extensions: Vec<String>) -> Self {
        Self { value, lifetime: lifetime.min(MAX_LIFETIME), issued_at: Instant::now(), extensions }
    }

    pub fn time_left(&self) -> Duration {
        self.lifetime.saturating_sub(self.issued_at.elapsed())
    }
}
