//! Produces records continuously, also while brokers fail.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tidemark_testkit::Kafka;

/// A replicated topic that the healthy group reads.
pub const FLOW: &str = "flow";
/// A topic whose partition N has its only replica on broker N + 1.
pub const PINNED: &str = "pinned";

/// Returns the count of records sent to each partition. The traffic stops when the count is dropped.
pub fn start(kafka: Kafka) -> Arc<AtomicI64> {
    let sent = Arc::<AtomicI64>::default();
    let counter = Arc::downgrade(&sent);
    std::thread::spawn(move || send(&kafka, &counter));
    sent
}

fn send(kafka: &Kafka, counter: &Weak<AtomicI64>) {
    // One producer per topic, because a write that waits for a frozen replica blocks its whole connection.
    let producers = [FLOW, PINNED]
        .map(|topic| (topic, kafka.new_producer(&[("enable.idempotence", "true"), ("message.timeout.ms", "0")])));
    while let Some(sent) = counter.upgrade() {
        sent.fetch_add(1, Ordering::SeqCst);
        for (topic, producer) in &producers {
            (0..3).for_each(|partition| producer.queue(topic, partition, 1, None, |_| String::new()));
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}
