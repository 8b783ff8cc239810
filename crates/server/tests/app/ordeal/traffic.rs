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
    // One for each topic, since a write that waits for a frozen replica holds up its whole connection.
    let writers = [FLOW, PINNED]
        .map(|topic| (topic, kafka.writer(&[("enable.idempotence", "true"), ("message.timeout.ms", "0")])));
    while let Some(sent) = counter.upgrade() {
        sent.fetch_add(1, Ordering::SeqCst);
        for (topic, writer) in &writers {
            (0..3).for_each(|partition| writer.queue(topic, partition, 1, None, |_| String::new()));
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}
