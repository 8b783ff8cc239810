//! Records that keep coming, whatever becomes of the brokers.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tidemark_testkit::Kafka;

/// Replicated, and read by the healthy group.
pub const FLOW: &str = "flow";
/// Partition N is on broker N + 1 alone.
pub const PINNED: &str = "pinned";

/// How many records each partition has been sent. It ends when this is dropped.
pub fn start(kafka: Kafka) -> Arc<AtomicI64> {
    let sent = Arc::<AtomicI64>::default();
    let counter = Arc::downgrade(&sent);
    std::thread::spawn(move || send(&kafka, &counter));
    sent
}

fn send(kafka: &Kafka, counter: &Weak<AtomicI64>) {
    let writer = kafka.writer(&[("enable.idempotence", "true"), ("message.timeout.ms", "0")]);
    while let Some(sent) = counter.upgrade() {
        sent.fetch_add(1, Ordering::SeqCst);
        for (topic, partition) in
            [FLOW, PINNED].into_iter().flat_map(|topic| [0, 1, 2].map(|partition| (topic, partition)))
        {
            writer.queue(topic, partition, 1, None, |_| String::new());
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}
